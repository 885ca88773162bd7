"""Judging a check under every small set of faults."""
