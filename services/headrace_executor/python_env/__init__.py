"""A job's Python interpreter and packages."""
