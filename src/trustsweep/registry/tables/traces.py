"""How far trace files and imports were read."""
