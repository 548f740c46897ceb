"""The issue trackers that a sweep can file in, and what they have in common."""
