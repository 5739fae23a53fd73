"""Does a value fit a column, and how is it written for it? A module for each family of kinds.

A rule takes the text of a value and the types at both ends, and gives the text to load or raises
MisfitError. Beside it stands a pattern for the cells that plainly need no rule.
"""
