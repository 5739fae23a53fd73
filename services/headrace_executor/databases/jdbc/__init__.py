"""Reaches and loads any database through an uploaded JDBC driver."""
