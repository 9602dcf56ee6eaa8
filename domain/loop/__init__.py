"""The completion loop: what a task asks for, and what counts as having done it."""
