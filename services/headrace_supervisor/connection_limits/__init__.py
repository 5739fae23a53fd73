"""Keeps the attempts that use a Connection within its `max_active_jobs`."""
