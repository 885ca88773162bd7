"""Reading shots that were recorded elsewhere."""
