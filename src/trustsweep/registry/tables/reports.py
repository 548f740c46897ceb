"""Reports as they stood."""
