"""The encryption key, and what is stored encrypted."""
