"""Outcomes, and one small class for each assertion type."""
