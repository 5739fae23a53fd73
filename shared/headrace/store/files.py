"""The queries on uploaded files that both the api and the supervisor make."""

from sqlalchemy import delete, exists, select

from headrace.definitions.kinds.file import composed
from headrace.store.db.query import Db, Query, any_of, given
from headrace.store.runs.timer_wakeups import wake_attempts, wake_timer_loop
from headrace.store.tables import attempts, file_pins, files

ANY_FILE = "*"
"""What an attempt awaits in place of a pattern. No file has that name."""

_asked = given("asked", attempts.c.awaits_file)
in_workspace = files.c.workspace_id == given("workspace", files.c.workspace_id)
in_group = (files.c.name > _asked.concat("/")) & (files.c.name < _asked.concat("0"))  # after "/"
is_asked = (files.c.name == _asked) | in_group
is_present = files.c.version_id.is_not(None)

IS_THERE = Query(select(exists().where(in_workspace, is_asked, is_present)))
UNPIN = Query(delete(file_pins).where(file_pins.c.run_id == given("run", file_pins.c.run_id)))
WAKE_WAITING = Query(
    wake_attempts(
        attempts.c.workspace_id == given("workspace", attempts.c.workspace_id),
        attempts.c.awaits_file == any_of("names", attempts.c.awaits_file),
    ).returning(wake_timer_loop)
)
BACKUP_LOCK = 0x4261636B  # an advisory lock, under which no bytes are deleted


async def stored_name(db: Db, workspace: int, name: str) -> str:
    """Names are stored composed, but release 0.1.0 stored them as they came."""
    if composed(name) == name or await IS_THERE.value(db, workspace=workspace, asked=name):
        return name
    return composed(name)
