"""Gets a source onto this machine, and chooses and reads its files."""
