"""Drafts that were replaced or discarded, and the passwords that were written only in them."""

import json
from collections.abc import AsyncIterator
from datetime import timedelta

from sqlalchemy import Text, delete, exists, func, select

from headrace.portability.inline_secrets import sealed_names
from headrace.store.db.database import Database
from headrace.store.db.query import Batch, Query
from headrace.store.tables import definitions, runs, secrets, versions
from headrace_supervisor.retention.batches import BATCH, CUTOFF, delete_batch

# A name's end is its digest, which stands in stored JSON as it is, whatever the rest is made of.
DIGEST = 12

_its_own = definitions.c.id == versions.c.definition_id
_workspace = (
    select(definitions.c.workspace_id).where(_its_own).correlate(versions).scalar_subquery()
)
_scripts = func.json_each_text(runs.c.pins["scripts"]).table_valued("value")
pins_script = exists().select_from(_scripts).where(_scripts.c.value == versions.c.id.cast(Text))
_is_run = exists().where(
    runs.c.workspace_id == _workspace,
    runs.c.version.is_(None),
    (runs.c.version_id == versions.c.id) | pins_script.correlate(runs, versions),
)
DRAFTS = Query(
    delete_batch(
        versions,
        versions.c.number.is_(None),
        func.coalesce(versions.c.ended_at, versions.c.created_at) < CUTOFF,
        ~exists().where(_its_own, definitions.c.draft_id == versions.c.id),
        ~_is_run,
    ).returning(versions.c.definition_id, versions.c.body)
)
NAMED = Batch("named", definitions.c.id, secrets.c.name)
_home = definitions.alias("home")
_is_written = exists().where(
    _its_own,
    definitions.c.workspace_id == secrets.c.workspace_id,
    func.strpos(versions.c.body.cast(Text), func.right(secrets.c.name, DIGEST)) > 0,
)
SECRETS = Query(
    delete(secrets).where(
        _home.c.id == NAMED.c.id,
        secrets.c.workspace_id == _home.c.workspace_id,
        secrets.c.name == NAMED.c.name,
        secrets.c.updated_at < CUTOFF,  # or an apply is writing it again
        ~_is_written,
    )
)


async def stale_drafts(database: Database, kept: timedelta) -> AsyncIterator[int]:
    count = BATCH
    while count == BATCH:
        async with database.transaction() as db:
            rows = await DRAFTS.all(db, kept=kept)
            named = {
                (definition, name)
                for definition, body in rows
                for name in sealed_names(json.loads(body))
            }
            await SECRETS.run(db, kept=kept, **NAMED.of(named))
        yield (count := len(rows))
