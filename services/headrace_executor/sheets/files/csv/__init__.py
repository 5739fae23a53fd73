"""Reads CSV in blocks: a plain one as a whole, and any other cell by cell."""
