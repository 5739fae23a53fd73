"""Reads the cells of each kind of file: xlsx, xls and CSV."""
