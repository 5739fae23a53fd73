"""Builds a scope for a workflow's templates outside any run, where no date may matter."""

from datetime import UTC, datetime

from headrace.definitions.kinds.workspace import Workspace
from headrace.store.crypto.secrets import read_secrets
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Row
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.scope import Layers, Scope
from headrace_supervisor.templates.scopes import Templates

NO_RUNS_TIME = datetime(1971, 7, 17, 12, tzinfo=UTC)


async def scope_without_run(
    db: Db, vault: Vault, target: Row, settings: Workspace, layers: Layers, templates: Templates
) -> Scope:
    wanted = needs(templates, layers, settings.variable_format)
    return Scope(
        workspace_id=str(target["workspace_id"]),
        workflow=target["name"],
        workflow_id=str(target["id"]),
        plan_time=NO_RUNS_TIME,
        timezone=settings.timezone,
        variable_format=settings.variable_format,
        params=layers,
        secrets=await read_secrets(db, vault, target["workspace_id"], wanted.secrets),
    )
