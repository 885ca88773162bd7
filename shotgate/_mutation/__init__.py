"""Edits to Guppy source, as syntax trees. Nothing here touches a user's file."""
