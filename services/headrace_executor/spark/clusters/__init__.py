"""Cluster mode: Spark's driver runs on YARN, Kubernetes or a standalone cluster."""
