"""Score a skill on its `evals/evals.json`: lay out a round, have agents do and grade it, and add it up."""
