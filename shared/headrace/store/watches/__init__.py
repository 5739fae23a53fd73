"""Watches: what is looked at again and again while no job runs."""
