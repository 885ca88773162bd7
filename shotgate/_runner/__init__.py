"""Plans and runs the passes, and returns a Report."""
