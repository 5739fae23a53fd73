"""The expression language: its syntax and its evaluation."""
