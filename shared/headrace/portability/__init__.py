"""Keeps credentials and per-workspace values out of definitions, so that they can be shared."""
