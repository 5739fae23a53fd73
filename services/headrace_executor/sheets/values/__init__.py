"""Tells which number, date or text a cell holds, and which type a column has."""
