"""The jobs, from texts to arrays of results."""
