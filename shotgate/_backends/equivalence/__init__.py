"""Bounding how far apart two fixed circuits are: by cancelling their rotations, and by simulating what is left."""
