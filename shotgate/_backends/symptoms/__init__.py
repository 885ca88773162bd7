"""Clifford programs that nothing steers, in bulk. A fault's symptom is the reported bits that it flips."""
