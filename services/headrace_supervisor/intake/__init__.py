"""Takes new runs and commands from Postgres, and starts the runs that have their turn."""
