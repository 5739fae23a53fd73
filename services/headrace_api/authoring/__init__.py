"""Help with a definition before it is saved: validation, previews, tests and samples."""
