"""Comparing each test with the base revision."""
