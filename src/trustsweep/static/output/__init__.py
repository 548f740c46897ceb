"""An inspection as text, Markdown or SARIF."""
