"""The kinds of definition, one to a module. `registry.py` lists them."""
