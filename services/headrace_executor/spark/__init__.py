"""Runs Spark applications, in every mode. `launch.launch` is the way in."""
