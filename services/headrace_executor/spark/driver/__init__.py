"""What runs inside an application. It imports only the standard library and pyspark."""
