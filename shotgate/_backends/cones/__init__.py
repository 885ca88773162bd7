"""Exact expectation values at any width, by contracting the light cone of each product of Paulis."""
