"""Times and durations as people read them."""

import sys
from datetime import UTC, datetime


def moment(stamp: str) -> str:
    """How long ago or ahead at a terminal, and in full for a program or a log."""
    then = datetime.fromisoformat(stamp)
    if not sys.stdout.isatty():
        return then.astimezone().isoformat(timespec="seconds")
    seconds = int((datetime.now(UTC) - then).total_seconds())
    units = (("d", 86_400), ("h", 3600), ("m", 60))
    unit, size = next((each for each in units if abs(seconds) >= each[1]), ("s", 1))
    span = f"{abs(seconds) // size}{unit}"
    return f"in {span}" if seconds < 0 else f"{span} ago"


def elapsed(start: str | None, end: str | None) -> str:
    """Until now, if it has not ended."""
    if not start:
        return ""
    until = datetime.fromisoformat(end) if end else datetime.now(UTC)
    return duration(max((until - datetime.fromisoformat(start)).total_seconds(), 0))


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{int(seconds * 1000)}ms"
    if round(seconds, 1) < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
