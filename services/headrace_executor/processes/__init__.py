"""Starts jobs' processes, and makes sure that they end."""
