"""Enforces a guardrail policy inside a Python agent."""
