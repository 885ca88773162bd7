"""Checks on what a program does to its qubits."""
