"""Release gates: evaluators, runs, chunks, attempts and results."""
