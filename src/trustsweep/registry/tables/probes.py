"""Transcripts of probes."""
