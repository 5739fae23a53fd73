"""How a value is written into each language so that it stays data."""
