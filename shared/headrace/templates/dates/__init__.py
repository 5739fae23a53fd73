"""Dates: moving, printing and reading them."""
