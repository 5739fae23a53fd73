"""How long does an answer's `Retry-After` ask its client to stay away?"""

import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

SECONDS = re.compile(r"[0-9]+(?:\.[0-9]+)?")
LONGEST = 10**9  # far past what is obeyed, and within what a timedelta holds


def asked_wait(headers: httpx.Headers, now: datetime) -> int:
    """In seconds. One that cannot be read asks for nothing; of several, the longest counts."""
    sent = date_in(headers.get("Date", "")) or now  # the server's clock may not be ours

    def seconds(text: str) -> float:
        if SECONDS.fullmatch(text.strip()):
            return float(text)
        moment = date_in(text)
        return (moment - sent).total_seconds() if moment else 0

    return math.ceil(min(max([0, *map(seconds, headers.get_list("Retry-After"))]), LONGEST))


def date_in(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
