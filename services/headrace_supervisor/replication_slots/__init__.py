"""The replication slots of `replicate` jobs: which job has each, and whose turn it is."""
