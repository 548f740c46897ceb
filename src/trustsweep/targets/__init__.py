"""How to talk to an agent."""
