"""Fork servers, which spare a Python job the start of Python and the import of its libraries."""
