"""Export: the records of each sort, their proofs, and the files that they go into."""
