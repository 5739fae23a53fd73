"""Definitions, commands and reads over HTTP."""
