"""What each job of a workflow reads and writes, as far as its definition tells."""
