"""Loads through Spark, which reads and transforms. A database is still written by `load`."""
