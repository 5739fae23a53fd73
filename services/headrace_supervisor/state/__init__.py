"""The only code that changes the state of a run. `advance.py` is the way in."""
