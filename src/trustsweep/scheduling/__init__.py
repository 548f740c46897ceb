"""Starts sweeps: once from a shell, on a schedule under `serve`, or on a work pool."""
