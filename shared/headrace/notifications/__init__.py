"""Sends a message to a notifier. Apprise is loaded only in a child process."""
