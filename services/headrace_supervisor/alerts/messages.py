"""Builds an alert's message, and renders its notifier's URL."""

import shlex
from urllib.parse import quote

from sqlalchemy import select

from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.workspace import Workspace
from headrace.notifications.messages import Message
from headrace.store.alerts import TEST
from headrace.store.crypto.secrets import read_secrets
from headrace.store.crypto.vault import Vault
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.tables import runs
from headrace.store.version_cache import DEFAULT_SETTINGS, VersionCache
from headrace.templates.analysis.scope_needs import needs
from headrace.templates.scope import Layers, Scope
from headrace_supervisor.templates.named_definitions import render_named
from headrace_supervisor.templates.scopes import Templates

RUN = Query(
    select(*runs.c["definition_id", "plan_time", "started_at"]).where(
        runs.c.id == given("run", runs.c.id)
    )
)


def message_of(alert: Row, api_url: str | None) -> Message:
    workspace, workflow = alert["workspace"], alert["workflow"]
    run = str(alert["run_id"]) if alert["run_id"] else None
    path = f"runs/{run}" if run else f"workflows/{quote(workflow)}?tab=ticks"
    command = f"headrace show {run}" if run else f"headrace why {workflow}"
    if table := alert["table"]:
        path, command = f"tables/{quote(table, safe='')}", f"headrace why {shlex.quote(table)}"
    if alert["when"] == TEST:
        path, command = "notifiers", "headrace notifiers"
    link = api_url and f"{api_url.rstrip('/')}/w/{quote(workspace)}/{path}"
    if workspace != "default":
        command = f"{command} -w {workspace}"
    lines = (alert["text"], f"Workspace: {workspace}", run and f"Run: {run}", link, command)
    facts = {
        "id": alert["id"],
        "when": alert["when"],
        "workspace": workspace,
        "workflow": workflow,
        "run": run,
        "link": link,
    } | ({"table": table} if table else {})
    return Message(alert["subject"], "\n".join(filter(None, lines)), facts=facts)


async def url_of(db: Db, versions: VersionCache, vault: Vault, alert: Row) -> str:
    """Use the notifier's newest version, so that fixing it lets its waiting alerts through."""
    workspace = alert["workspace_id"]

    async def scope_for(templates: Templates) -> Scope:
        found = await versions.newest(db, workspace, Workspace, [DEFAULT_SETTINGS.name])
        settings = found.get(DEFAULT_SETTINGS.name, DEFAULT_SETTINGS)
        layers = Layers(workspace=settings.params)
        wanted = needs(templates, layers, settings.variable_format)
        run = await RUN.first(db, run=alert["run_id"])
        return Scope(
            workspace_id=str(workspace),
            workflow=alert["workflow"],
            workflow_id=str(run["definition_id"]) if run else "",
            run_id=str(alert["run_id"]) if run else None,
            plan_time=run["plan_time"] if run else alert["created_at"],
            start_time=run["started_at"] if run else None,
            timezone=settings.timezone,
            variable_format=settings.variable_format,
            params=layers,
            secrets=await read_secrets(db, vault, workspace, wanted.secrets),
        )

    notifier, _ = await render_named(
        db, versions, workspace, Notifier, alert["notifier"], scope_for
    )
    return notifier.url
