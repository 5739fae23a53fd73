"""The files that a script job keeps, and those that it gets from the jobs upstream."""
