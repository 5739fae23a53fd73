"""A database as a load's source."""
