"""What an export holds, and when an outsider may believe it."""
