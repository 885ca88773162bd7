"""Suite files and budgets.json, as typed values that remember their file and line."""
