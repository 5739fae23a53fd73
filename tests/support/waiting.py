"""Tests wait for what they expect, never for a fixed time."""

import time

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 0.25


def eventually(probe, seconds=60):
    """The first true value that `probe` gives. A long wait asks less often, to spare the CPU."""
    began = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still {value!r} after {seconds} s"
        time.sleep(min(max(waited / 10, SHORTEST_PAUSE), LONGEST_PAUSE))
    return value
