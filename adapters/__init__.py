"""Everything that touches a file, a database, a process or the network."""
