"""Reads from Postgres what templates refer to, so that they can be rendered."""
