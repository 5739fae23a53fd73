"""What is on record of a trigger on files, and of a `wait` for files on a server."""

from datetime import datetime, timedelta

from pydantic import BaseModel

from headrace.events.self_triggering import Chain
from headrace.runs.errands import FindFiles, FoundFiles
from headrace.store.db.query import Query
from headrace.store.tables import among, watches
from headrace.store.watches.watch import in_workspace, wake_watches

is_trigger = among(watches.c.kind, "trigger")
WAKE_FOR_UPLOAD = Query(
    wake_watches(
        in_workspace,
        is_trigger,
        ~watches.c.is_woken,
        ~watches.c.state["path"].astext.contains("://"),
    )
)


class TriggerRecord(BaseModel):
    file: str
    """As the trigger has it."""
    path: str = ""
    """Rendered."""
    since: datetime
    is_first: bool = True
    """The files from before `since` are not all on record yet."""
    checksum: int = 0
    """The XOR of the marks of those of its `seen_files` that have not gone."""
    last_upload: int = 0
    """For uploaded files: the last version that has been dealt with."""
    pending: int = 0
    """Stands for the new files that have started no run yet, so that another shows."""
    is_holding: bool = False
    looks_after_restore: bool = False
    """Its latest look began in a restored copy. One that the backup caught saw no later file."""
    chain: Chain = Chain()
    chain_of: tuple[int, int] = (0, 0)
    """The workflow's version and its latest start. Another of either begins a new chain."""


class WaitRecord(BaseModel):
    errand: FindFiles
    pool: str
    run_as: str
    began_at: datetime
    interval: timedelta | None
    found: FoundFiles | None = None
    has_given_up: bool = False
