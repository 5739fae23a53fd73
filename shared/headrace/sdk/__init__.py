"""Definitions written in Python: their classes, and running the files that build them."""
