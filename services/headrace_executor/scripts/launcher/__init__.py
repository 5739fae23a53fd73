"""The code that runs within a Python job's own process.

The job's Python has no Headrace and may be as old as 3.9, so these modules import only each other,
the standard library, and the libraries of the frames that the job uses. Every job pays for
what `start`, `call` and `output` import, so they leave out even `typing` and `pathlib`.
"""
