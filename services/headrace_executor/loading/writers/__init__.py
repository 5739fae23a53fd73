"""How rows get into a table of each database, in one transaction."""
