"""The other hands in which a checkpoint can be put: a folder, an authority, a witness."""
