"""Rules for the keys of one job."""
