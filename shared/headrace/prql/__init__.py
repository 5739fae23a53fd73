"""PRQL: how it becomes SQL that means the same."""
