"""Tells what became of a known defect that no rule reports now: mended, or only out of sight."""
