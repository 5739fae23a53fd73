"""Signing in, and the users, members and tokens that can."""
