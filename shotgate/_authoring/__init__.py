"""Writing and rewriting suites from a program's present behaviour."""
