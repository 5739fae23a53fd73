"""What `upstream` keeps in Postgres. The supervisor acts on it, and the api shows it."""
