"""The limits on the replication slot of a `replicate` job."""

from typing import Annotated

from pydantic import AfterValidator, ByteSize, TypeAdapter, ValidationError

from headrace.definitions.fields import Duration, Model, Text

SIZE = TypeAdapter(ByteSize)
SMALLEST_LIMIT = 1000**2


def valid_limit(text: str) -> str:
    try:
        size = SIZE.validate_python(text)
    except (ValidationError, OverflowError):
        raise ValueError("must be a size such as 500MB or 50GB") from None
    if 0 < size < SMALLEST_LIMIT:
        raise ValueError("must be 0, or at least 1MB. Give it a unit, as in 50GB")
    return text


class ReplicationSlotLimits(Model):
    """Limits on the replication slot that a `replicate` job keeps in its source."""

    max_retained: Annotated[Text, AfterValidator(valid_limit)] = "10GB"
    """How much of the source's log it may hold back. At half of that it raises an alert. Beyond
    it, it is dropped, and the next run copies anew. 0 means no limit."""
    max_lag: Duration | None = None
    """A target that is further behind raises a `late` alert."""

    @property
    def most_bytes(self) -> int:
        return int(SIZE.validate_python(self.max_retained))


def in_units(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True)
