"""How each database is kept from carrying a load's changes on to other rows."""
