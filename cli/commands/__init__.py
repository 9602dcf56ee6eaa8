"""One module for each family of commands. Each imports its use case only when it runs."""
