"""Puts the rows of a source into a table: all of them or none, and each value as it was."""
