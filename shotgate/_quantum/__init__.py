"""Quantum mechanics: Paulis, gates, bit order, noise and states. Each is defined here and nowhere else."""
