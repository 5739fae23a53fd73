"""Writes the rows of a load as files, and publishes them in one decided step."""
