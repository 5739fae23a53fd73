"""The expression language: its syntax, its values and its evaluation."""
