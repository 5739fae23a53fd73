"""Starts, reads and controls runs."""
