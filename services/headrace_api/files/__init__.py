"""Uploaded files: their routes, their versions, and where their bytes are stored."""
