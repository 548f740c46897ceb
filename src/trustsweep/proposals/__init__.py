"""Issues, guardrails and patches, and the trials behind them."""
