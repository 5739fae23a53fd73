"""Checks that a value fits a column, and writes it for that column. A module for each family.

A rule takes the text of a value and the types at both ends, and gives the text to load or raises
MisfitError. Beside it stands a pattern for the cells that plainly need no rule.
"""
