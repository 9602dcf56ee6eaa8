"""Look after a ledger: change its key, back it up, restore it, erase from it."""
