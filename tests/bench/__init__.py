"""The benchmark, run by scripts/bench. Every run's counts are checked against the truth."""
