"""Readers of trace files, and the signals found in them."""
