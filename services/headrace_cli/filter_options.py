"""The options that choose runs and workflows by tag, state and time."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from typer import Option

from headrace.client.api import Json
from headrace.client.errors import Misuse
from headrace_cli.options import day_of

Tags = Annotated[
    list[str] | None,
    Option("--tag", metavar="TAG", help="Of workflows with this tag. Repeated, all must match."),
]
RunState = Annotated[
    Literal["waiting", "running", "cancelling", "succeeded", "failed", "cancelled"] | None,
    Option(help="Only runs in this state."),
]
Cause = Annotated[
    Literal["manual", "schedule", "event", "upstream", "backfill", "workflow", "start"] | None,
    Option(help="Only runs that this started."),
]
Backfill = Annotated[int | None, Option(metavar="ID", min=1, help="Only this backfill's runs.")]
Since = Annotated[
    str | None,
    Option(
        metavar="TIME",
        help="6h, 2d, 2027-01-04 or 2027-01-04T02:30, in this machine's zone. It is compared with"
        " when a run ended or, while it has not, when it was made.",
    ),
]
Until = Annotated[str | None, Option(metavar="TIME", help="Likewise. A date includes that day.")]


def filters(since: str | None = None, until: str | None = None, **others: object) -> Json:
    """Those that are given, as the api takes them."""
    values = {"since": zoned(since), "until": zoned(until, whole_day=True), **others}
    for name, value in values.items():
        if "" in (value if isinstance(value, list) else [value]):
            what = "a name" if name == "names" else f"--{name.replace('_', '-')}"
            raise Misuse(f"{what} is empty")
    return {name: value for name, value in values.items() if value}


def zoned(text: str | None, *, whole_day: bool = False) -> str | None:
    """A date or a time gets this machine's offset. The rest is for the api to read, or refuse."""
    try:
        time = datetime.fromisoformat(text or "")
        return (time + timedelta(days=whole_day and bool(day_of(text)))).astimezone().isoformat()
    except (ValueError, OverflowError):
        return text
