"""From shots to outcomes. Nothing here knows of checks."""
