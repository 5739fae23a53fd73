"""An alert: who is told when something happens to a run."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.fields import Model, Name, as_list
from headrace.definitions.hints import Names

MOST_ALERTS = 100
MOST_NOTIFIERS = 100

Occasion = Literal[
    "failed",
    "succeeded",
    "cancelled",
    "late",
    "missed",
    "retrying",
    "recovered",
    "approval",
    "warned",
    "stale",
]


class Alert(Model):
    """Who is notified when something happens to a run or a table."""

    when: Annotated[list[Occasion], Field(min_length=1), BeforeValidator(as_list)]
    """`failed`, `succeeded`, `cancelled`, `late`, `missed`, `retrying`, `recovered`, `approval`,
    `warned`; and for a Table, `stale`."""
    notify: Annotated[
        list[Name],
        Field(min_length=1, max_length=MOST_NOTIFIERS),
        BeforeValidator(as_list),
        Names("Notifier"),
    ]
    """The Notifiers that send the alert."""


Alerts = Annotated[list[Alert], Field(max_length=MOST_ALERTS)]
