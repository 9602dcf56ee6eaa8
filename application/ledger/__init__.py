"""Use cases of the ledger itself: open, write, audit."""
