"""The cycle file: its models and how it is loaded."""
