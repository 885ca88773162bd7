"""Looking for the one-place edits that make a failing test pass."""
