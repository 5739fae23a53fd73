"""The drivers that run in a child process, one to a module. `host.py` is that process."""
