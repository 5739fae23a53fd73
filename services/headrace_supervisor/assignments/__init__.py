"""Picks queued attempts, and puts together all that an executor needs to do one."""
