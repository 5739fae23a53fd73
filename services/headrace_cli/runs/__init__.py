"""Follows, shows and controls runs."""
