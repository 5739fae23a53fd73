"""Reads JSON lines and JSON arrays in a child process. Numbers stay as they were written."""
