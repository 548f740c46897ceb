"""What to send to an agent, and how to grade the reply."""
