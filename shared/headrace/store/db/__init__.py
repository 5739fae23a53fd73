"""Connections to Headrace's own Postgres, and how a statement is run on one."""
