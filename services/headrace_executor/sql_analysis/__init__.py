"""Splits a SQL script into statements, and tells what each may do. It does no I/O."""
