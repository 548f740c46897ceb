"""Runs every pass over an agent and gives its verdict."""
