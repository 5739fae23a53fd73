"""Looks at files and replication slots while no job runs, by sending executors on errands."""
