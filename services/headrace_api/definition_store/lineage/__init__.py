"""Keeps the stored lineage in step with the definitions, and with what runs have found."""
