"""`POST /apply`: saves a whole set of definitions and files at once."""
