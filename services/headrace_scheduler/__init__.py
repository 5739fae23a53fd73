"""Turns due schedules and incoming events into runs."""
