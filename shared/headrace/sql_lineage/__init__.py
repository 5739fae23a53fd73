"""Reads a SQL script for the tables and columns that it reads and writes. It does no I/O."""
