"""The part of an experiment that runs the project's commands. Behind a `--launcher` it runs whole on one node."""
