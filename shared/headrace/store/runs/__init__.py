"""Queries on runs and attempts that the api and the supervisor both make."""
