"""The programs that run Spark SQL, for one job or as a container."""
