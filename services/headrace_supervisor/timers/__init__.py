"""All that falls due: retries, timeouts, polls, waits and lateness."""
