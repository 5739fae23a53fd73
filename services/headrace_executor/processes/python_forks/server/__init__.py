"""The code of a fork server, and of its children until each becomes a job.

It runs on the job's Python, which has no Headrace and may be as old as 3.9.
"""
