"""The rules that `check` applies, one subject to a module."""
