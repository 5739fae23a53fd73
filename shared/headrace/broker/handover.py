"""The names of what an attempt's executors and its work in a cluster leave each other."""

TICKET = "ticket"
"""The SHA-256 of the ticket, with which one Spark driver or pod's agent can claim the attempt."""
CLAIM = "claim"
"""The one that has claimed it, a space, and the name of its working folder."""
LAUNCHER = "launcher"
STARTED = "started"
"""A pod's agent stores this just before it lets the script start."""
WITHDRAWN = b"withdrawn"
"""If an executor can store this as CLAIM or STARTED, the work has not started and never will."""
OUTCOME = "outcome"
"""What a pod's agent has found, once the script is gone."""
SUBMIT_LOG = "submit-log"
"""A series: the parts of an agent's submit log, which the polls add to their own."""
ENDED = "ended"
"""How the work has ended. It is stored before the pod is removed, as that poll may be lost."""


def numbered(series: str, number: int) -> str:
    """Names that sort as their numbers do."""
    return f"{series}-{number:012}"
