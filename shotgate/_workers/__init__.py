"""Worker processes, in which all of a user's code runs."""
