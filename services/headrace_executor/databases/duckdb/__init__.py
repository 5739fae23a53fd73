"""DuckDB, in a file or in memory."""
