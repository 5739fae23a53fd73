"""`approval` jobs: which of them wait, and deciding them."""
