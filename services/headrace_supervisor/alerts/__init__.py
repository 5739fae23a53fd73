"""Sends the alerts that are in the outbox."""
