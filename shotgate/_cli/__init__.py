"""The command line: one file for each command. Each imports its machinery only when it runs."""
