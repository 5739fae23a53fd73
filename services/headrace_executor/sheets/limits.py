"""The limits on a file's size. Those on what gzip and zstd unpack to are in `rows/compression`."""

GIB = 1024**3
MOST_BYTES = 2 * GIB
"""Of a workbook, and of what it unpacks to."""
MOST_LOADED_BYTES = 8 * GIB
"""A workbook stores a text once however many cells show it, so its rows can outgrow it."""
MOST_COLUMNS = 2000
MOST_CELLS = 200_000_000
"""Of a workbook's sheet, from A1 to the last row and column that hold a value."""
LAST_ROW = 4_000_000_000
LONGEST_FIELD = 16 * 1024**2
LONGEST_LINE = 128 * 1024**2
MOST_MEMORY = 2 * GIB
