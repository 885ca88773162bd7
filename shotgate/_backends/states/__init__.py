"""Backends for what a program does to its qubits."""
