"""Release gates: profiles, evaluators and scoring."""
