"""Makes findings of the rules' hits, records how to know each again, and sets aside those that a person accepted."""
