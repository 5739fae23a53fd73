"""Users' databases, with a package for each. `connect.py` gives a job a session on one."""
