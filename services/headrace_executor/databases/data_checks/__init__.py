"""Running the checks of declared tables and of loads, in the session that has written."""
