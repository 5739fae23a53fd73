"""Users' databases, with a package for each. `registry.py` lists them."""
