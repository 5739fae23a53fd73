"""`mode: replicate`: keeps tables equal to those of a Postgres source, from its log."""
