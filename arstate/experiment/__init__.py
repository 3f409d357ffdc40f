"""The experiment and its steps. `run.py` is the place to start reading."""
