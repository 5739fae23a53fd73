"""The names of what an attempt's executors and its Spark driver in a cluster leave each other."""

TICKET = "ticket"
"""The SHA-256 of the ticket, with which one driver can claim the attempt."""
CLAIM = "claim"
"""The driver that has claimed it, a space, and the name of its working folder."""
LAUNCHER = "launcher"


def numbered(series: str, number: int) -> str:
    """Names that sort as their numbers do."""
    return f"{series}-{number:012}"
