"""Turns a YAML or JSON file into definitions, and reports its mistakes with their lines."""
