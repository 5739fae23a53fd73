"""Users' databases: a module for each, behind one `Session`. `opening.py` gives one."""
