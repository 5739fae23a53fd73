"""Reads a table from a workbook or a CSV file as a person would, and refuses to guess.

`source` and `child_client` run in the executor. The rest runs in a child process, with the
rights of a job.
"""
