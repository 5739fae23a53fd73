"""The result of one check, and the rules on disks and clocks that several checks share."""

import shutil
from pathlib import Path
from typing import Literal, NamedTuple

GIB = 1024**3
LOW_DISK, FULL_DISK = 5 * GIB, GIB // 2
MOST_SKEW = 5.0


class Finding(NamedTuple):
    level: Literal["ok", "note", "warning", "problem"]
    subject: str
    text: str
    advice: str | None = None


def disk_of(folder: Path) -> Finding:
    free = shutil.disk_usage(nearest(folder)).free
    text = f"{free / GIB:,.1f} GiB are free for {folder}"
    if free >= LOW_DISK:
        return Finding("ok", "disk", text)
    advice = "Make room, or shorten HEADRACE_RETENTION. On a full disk, Postgres and RabbitMQ stop."
    return Finding("problem" if free < FULL_DISK else "warning", "disk", text, advice)


def nearest(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.exists())


def clock_beside(other: str, ahead: float) -> Finding:
    if abs(ahead) < MOST_SKEW:
        return Finding("ok", "clock", f"it agrees with that of {other}")
    text = f"it is {abs(ahead):,.0f} s {'ahead of' if ahead > 0 else 'behind'} that of {other}"
    advice = "Run NTP on both. Plan times of runs by hand, and the order of runs, follow the clock."
    return Finding("warning", "clock", text, advice)
