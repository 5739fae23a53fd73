"""Headrace's own database. Functions here take a connection and never commit."""
