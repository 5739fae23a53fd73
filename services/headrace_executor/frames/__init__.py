"""A job's whole table: keeping the frame that it returns, and reading upstream ones."""
