"""The evaluator contract, the catalog of published components, and the sandbox that runs them."""
