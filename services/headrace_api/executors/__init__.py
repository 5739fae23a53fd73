"""Executors and their pools, and the routes that attempts and Spark drivers call."""
