"""A small scripted fleet that goes through three weeks of real sweeps."""
