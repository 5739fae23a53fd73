"""The job types that the supervisor does itself, with no executor."""
