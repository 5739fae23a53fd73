"""Tells what each statement of a SQL script may do. It does no I/O."""
