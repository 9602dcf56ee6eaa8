"""The `ralph` command: argument parsing and terminal output, and no rules."""
