"""Reads, checks and saves a workspace's definitions in Postgres. It has no routes."""
