"""Puts the routes together."""

from functools import cached_property
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI

from headrace.definitions.kinds import PLURALS
from headrace.service.settings import ApiSettings
from headrace_api import (
    alerts,
    apply,
    attempts,
    audit,
    backfills,
    checks,
    commands,
    containers,
    definitions,
    drafts,
    drivers,
    events,
    executors,
    export,
    files,
    fires,
    glances,
    grid,
    handovers,
    history,
    job_items,
    job_ranking,
    logs,
    me,
    members,
    names,
    newer_versions,
    notifier_tests,
    overview,
    pins,
    pools,
    preview,
    probes,
    resealing,
    results,
    run_changes,
    runs,
    samples,
    schemas,
    secrets,
    sessions,
    sso,
    switching,
    ticks,
    tokens,
    users,
    watermarks,
    why,
    workspaces,
)
from headrace_api.access import authorize
from headrace_api.approvals import deciding, waiting
from headrace_api.bulk import runs as bulk_runs
from headrace_api.bulk import workflows as bulk_workflows
from headrace_api.console import Console
from headrace_api.context import Services
from headrace_api.gate import API, Gate
from headrace_api.passwords import Passwords
from headrace_api.problems import PROBLEM_RESPONSES, answer_with_problems

# Routes are tried in order, so the busiest come first.
IN_A_WORKSPACE = (
    runs,
    events,
    logs,
    results,
    run_changes,
    job_items,
    newer_versions,
    overview,
    glances,
    grid,
    commands,
    deciding,
    waiting,
    switching,
    bulk_runs,
    bulk_workflows,
    job_ranking,
    containers,
    backfills,
    ticks,
    why,
    alerts,
    apply,
    secrets,
    files,
    samples,
    notifier_tests,
    watermarks,
    preview,
    fires,
    checks,
    names,
    export,
    executors,
    pools,
    members,
    tokens,
)
WORKSPACE = API + "/workspaces/{workspace}"


class Described(FastAPI):
    @cached_property
    def _document(self) -> dict[str, Any]:
        from headrace_api.contract.document import document_of  # most apis are never asked

        return document_of(self)

    def openapi(self) -> dict[str, Any]:
        return self._document


def routed_app() -> FastAPI:
    app = Described(
        title="Headrace",
        version=version("headrace"),
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(authorize)],
    )
    mounts = [(module.router, WORKSPACE) for module in IN_A_WORKSPACE]
    mounts += [
        (attempts.router, API),
        (containers.attempt_router, API),
        (pins.router, API),
        (handovers.router, API),
        (drivers.router, API),
        (schemas.router, API),
        (workspaces.router, API),
    ]
    mounts += [(module.router, API) for module in (sessions, sso, me, users, audit, resealing)]
    for plural in PLURALS:
        mounts += [(module.router, f"{WORKSPACE}/{plural}") for module in (definitions, history)]
    mounts += [(drafts.router, f"{WORKSPACE}/{plural}") for plural in ("workflows", "scripts")]
    for router, prefix in mounts:
        app.include_router(router, prefix=prefix, responses=PROBLEM_RESPONSES)
    app.include_router(probes.router)
    return app


def create_app(services: Services, settings: ApiSettings) -> FastAPI:
    app = routed_app()
    app.state.services, app.state.settings, app.state.passwords = services, settings, Passwords()
    answer_with_problems(app)
    app.add_middleware(Gate, token=settings.bootstrap_token.get_secret_value(), services=services)
    app.add_middleware(Console)
    return app
