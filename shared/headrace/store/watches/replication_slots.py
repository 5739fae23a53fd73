"""What is on record of a replication slot, and what users are shown of it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import exists

from headrace.definitions.sections.replication_slot import ReplicationSlotLimits
from headrace.runs.errands import SlotReading
from headrace.store.db.query import Query, Row
from headrace.store.tables import among, attempts, watches, workspaces
from headrace.store.watches.watch import Watch, whole_watches

REPLICATES = "Mode/replicate"
"""What `definitions.mentions` holds for a workflow that has such a job."""
MOST_MARKS = 64
UNUSED = "no job has its source and target any more"

SlotStatus = Literal["in use", "idle", "absent", "lost", "dropping", "dropped", "restored"]

is_slot = among(watches.c.kind, "replication_slot")
is_held = exists().where(attempts.c.id == watches.c.attempt_id, attempts.c.ended_at.is_(None))
slots = (
    whole_watches.add_columns(is_held.label("is_held"), workspaces.c.name.label("workspace"))
    .join(workspaces)
    .where(is_slot)
)
ALL_SLOTS = Query(slots)


class Owner(BaseModel):
    """The job that has it. This outlives the job, for the drop."""

    workflow: str
    job: str
    connection: str
    target: str
    """For people."""
    pool: str
    run_as: str
    limits: ReplicationSlotLimits
    notifiers: dict[str, list[str]]
    """By occasion."""


class SlotRecord(BaseModel):
    name: str
    owner: Owner
    may_exist: bool = False
    """Whether the source may hold it, or its publication. It is set before any run makes one."""
    was_held: bool = False
    """An attempt had its turn when the errand under way began, and so may have made it since."""
    is_unused: bool = False
    drop_reason: str | None = None
    """Why it is to be dropped though a job may still have it."""
    dropped_by: str | None = None
    """The operator who asked for that, whose grants are used."""
    dropped: str | None = None
    """Why it was dropped, until it is there again."""
    reading: SlotReading | None = None
    marks: list[tuple[int, datetime]] = []
    """Positions of the source's log that the target has not reached, and when each was seen."""
    warned: set[str] = set()

    @property
    def retained_bytes(self) -> int | None:
        return self._behind(self.reading.retained_from) if self.reading else None

    @property
    def lag_bytes(self) -> int | None:
        return self._behind(self.reading.confirmed) if self.reading else None

    def lag_seconds(self, at: datetime | None) -> float | None:
        """At least how long the oldest change that is not in the target had waited by then."""
        if self.lag_bytes is None or at is None:
            return None
        return max((at - self.marks[0][1]).total_seconds(), 0) if self.marks else 0

    def note(self, reading: SlotReading, at: datetime) -> None:
        self.reading = reading
        if not reading.exists:
            self.marks = []
            return
        marks = self.marks
        if not marks or reading.position > marks[-1][0]:
            marks = [*marks, (reading.position, at)]
        marks = [each for each in marks if each[0] > (reading.confirmed or 0)]
        self.marks = marks[::2] if len(marks) > MOST_MARKS else marks

    def _behind(self, position: int | None) -> int | None:
        return max(self.reading.position - position, 0) if self.reading and position else None


class SlotView(BaseModel, use_attribute_docstrings=True):
    name: str
    """As in the source's `pg_replication_slots`."""
    workflow: str
    job: str
    connection: str
    """The source's."""
    target: str
    status: SlotStatus
    reason: str | None
    retained_bytes: int | None
    """How much of the source's log it holds back."""
    max_retained_bytes: int | None
    lag_bytes: int | None
    lag_seconds: float | None
    max_lag_seconds: float | None
    measured_at: datetime | None
    error: str | None
    """Why it cannot be read or dropped just now. That is tried again."""


def slot_view(row: Row) -> SlotView:
    watch = Watch.of(row)
    record = SlotRecord.model_validate_json(watch.state)
    status, reason = status_of(record, watch.is_restored, row["is_held"])
    max_lag = record.owner.limits.max_lag
    return SlotView(
        name=record.name,
        **record.owner.model_dump(include={"workflow", "job", "connection", "target"}),
        status=status,
        reason=reason,
        retained_bytes=record.retained_bytes,
        max_retained_bytes=record.owner.limits.most_bytes or None,
        lag_bytes=record.lag_bytes,
        lag_seconds=record.lag_seconds(watch.looked_at),
        max_lag_seconds=max_lag.total_seconds() if max_lag else None,
        measured_at=watch.looked_at,
        error=watch.error,
    )


def status_of(
    record: SlotRecord, is_restored: bool, is_held: bool
) -> tuple[SlotStatus, str | None]:
    if is_restored:
        return "restored", restored_advice(record.name)
    if record.drop_reason:
        return "dropping", record.drop_reason
    if record.is_unused:
        return "dropping", UNUSED + ", but a run still reads it" * is_held
    if is_held:
        return "in use", None
    if record.dropped:
        return "dropped", f"{record.dropped}. The next run copies anew"
    if record.reading and record.reading.is_lost:
        return "lost", "the source has removed log that it needs. The next run copies anew"
    if record.reading and not record.reading.exists:
        return "absent", "the next run makes it, with a full copy"
    return "idle", None


def restored_advice(name: str) -> str:
    return (
        "this installation was restored from a backup, and the original may still use it. If that "
        f"is gone, run `headrace replication-slot adopt {name}`. Otherwise `forget` it"
    )
