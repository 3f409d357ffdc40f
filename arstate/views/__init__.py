"""Views: pure functions of a loaded log."""
