"""The Spark driver of a load. It may run in a cluster, so it needs only pyspark.

Values travel as the text of `lines`, and get a Spark type only for a transform or for Hive. All of
that is Spark SQL, so Spark's executors need no Python.
"""
