"""The limits on a file's size."""

GIB = 1024**3
MOST_BYTES = 2 * GIB
"""Of a file, and of what a workbook unpacks to."""
MOST_LOADED_BYTES = 8 * GIB
"""A workbook stores a text once however many cells show it, so its rows can outgrow it."""
MOST_COLUMNS = 2000
MOST_CELLS = 200_000_000
"""From A1 to the last row and column that hold a value."""
LONGEST_FIELD = 16 * 1024**2
MOST_MEMORY = 2 * GIB
