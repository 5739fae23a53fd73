"""Starts the runs of workflows whose `upstream` has been updated."""
