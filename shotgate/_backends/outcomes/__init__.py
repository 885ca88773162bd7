"""Backends for what a program reports, and what its shots cost."""
