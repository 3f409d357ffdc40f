"""The helper of the autoresearch skill: it measures, judges and records."""

__version__ = "0.1.0"
