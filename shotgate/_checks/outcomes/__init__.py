"""Checks on what a program reports."""
