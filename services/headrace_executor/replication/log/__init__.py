"""What the log says, and what it cannot. Nothing here reaches a database."""
