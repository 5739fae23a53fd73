"""Alembic migrations. `python -m headrace.store.migrations` applies them."""
