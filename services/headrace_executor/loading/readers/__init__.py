"""How rows come out of each database, as batches of lines."""
