"""Checks one job. A type's own rules are in its model's `check`."""
