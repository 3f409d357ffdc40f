"""Tests that drive the real hosts. A package, so that its module names are its own."""
