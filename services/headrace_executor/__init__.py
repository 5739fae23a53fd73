"""Does attempts."""
