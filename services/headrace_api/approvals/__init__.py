"""`approval` jobs: which of them wait, who may decide, and deciding."""
