"""The models that are nested in a definition or a job, such as a schedule."""
