"""Tells a table's rows of data from its title, header, totals and notes.

A row is left out only on proof, and the log says so. A doubt fails the job, with the key that
settles it.
"""
