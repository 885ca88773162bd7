"""The only part that knows GitHub: inputs, annotations and the REST API."""
