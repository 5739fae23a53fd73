"""Reads definitions and their files from disk, and sends them to the api."""
