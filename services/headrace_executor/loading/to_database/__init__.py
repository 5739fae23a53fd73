"""A database as a load's target."""
