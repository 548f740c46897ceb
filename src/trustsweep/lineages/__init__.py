"""Root causes over time: identity, state and statistics."""
