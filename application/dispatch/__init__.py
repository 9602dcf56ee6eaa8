"""Use cases of Dispatch: seed, run, review, inspect."""
