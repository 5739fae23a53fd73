"""The states of a run, and what happens next."""
