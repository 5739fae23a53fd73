"""Many files, of any format and with columns that differ, as one source for a load."""
