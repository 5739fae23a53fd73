"""The requests of `http` jobs."""
