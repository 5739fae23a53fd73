"""Spark SQL, in an application of its own or in a container, and the Functions that it calls."""
