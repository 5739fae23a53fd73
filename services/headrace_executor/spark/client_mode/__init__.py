"""Client mode: Spark's driver is a process of the executor."""
