"""Reads a table from a workbook or a CSV file as a person would, and refuses to guess.

`source` runs in the executor. The rest runs in a child process, with the rights of a job.
"""
