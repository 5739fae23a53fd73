"""An entry of the audit log, and how it is written."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Insert, Select, insert, select

from headrace.store.db.query import Db, Query, given, storable
from headrace.store.tables import audit

LONGEST_NAME = 500

_STATED = [column for column in audit.c if column.name not in ("id", "at")]
entry_row = select(*(given(f"audit_{column.name}", column) for column in _STATED))


def recording(rows: Select[Any]) -> Insert:
    """`rows` is `entry_row`, perhaps for each row that another part of the statement makes."""
    return insert(audit).from_select(_STATED, rows)


RECORD = Query(recording(entry_row).returning(audit.c.at))


@dataclass(kw_only=True, slots=True)
class Entry:
    target: str
    action: str | None = None
    """None while the request is not known to change anything."""
    workspace_id: int | None = None
    workspace: str | None = None
    identity: str | None = None
    token: int | None = None
    address: str | None = None
    refused: bool = False
    detail: dict[str, Any] = field(default_factory=dict)
    written: bool = False

    def values(self) -> dict[str, Any]:
        stated = {column.name: getattr(self, column.name) for column in _STATED}
        for name in ("target", "workspace", "address"):  # as the request gave them
            stated[name] = stated[name] and storable(stated[name][:LONGEST_NAME])
        stated["detail"] = json.dumps(self.detail, default=str)
        return {f"audit_{name}": value for name, value in stated.items()}

    async def write(self, db: Db) -> datetime:
        at: datetime = await RECORD.value(db, **self.values())
        self.written = True
        return at
