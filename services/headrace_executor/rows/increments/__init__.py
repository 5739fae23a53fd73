"""Which rows an incremental load reads.

A Spark driver runs this too, for a Hive source, so it needs only the standard library.
"""
