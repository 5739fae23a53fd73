"""Reads and writes Parquet with DuckDB, in a confined child process, wherever a file is from."""
