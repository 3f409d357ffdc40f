"""The steps of a study, a short story each. `run.py` is the place to start reading."""
