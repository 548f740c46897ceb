"""The five self-governance protocols."""
