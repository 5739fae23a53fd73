"""Starts and stops Spark containers, and connects queries to them."""
