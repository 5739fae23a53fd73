"""The requests of `http` jobs and of HTTP sources."""
