"""Records how attempts ended, and whether they committed."""
