"""Looking back from the ledger alone: replay, the report, and rebuilding what is derived."""
