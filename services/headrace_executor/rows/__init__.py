"""Typed rows, as they travel from any source to any target."""
