"""Runs a driver that blocks, reads files or is uploaded, in a child process."""
