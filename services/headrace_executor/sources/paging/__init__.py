"""A paged HTTP API as the source of a load."""
