"""Finds what a source declares: tools, endpoints, prompts, sinks, dependencies and settings."""
