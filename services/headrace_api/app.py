"""Puts the routes together."""

from importlib.metadata import version

from fastapi import FastAPI

from headrace_api import (
    apply,
    attempts,
    commands,
    definitions,
    executors,
    export,
    history,
    logs,
    preview,
    probes,
    results,
    runs,
    secrets,
    workspaces,
)
from headrace_api.context import Services
from headrace_api.gate import API, Gate
from headrace_api.problems import PROBLEM_RESPONSES, answer_with_problems

# Routes are tried in order, so the busiest come first.
IN_A_WORKSPACE = (
    runs,
    logs,
    results,
    commands,
    apply,
    secrets,
    preview,
    export,
    executors,
    history,
    definitions,  # last, since its paths start with a variable
)


def create_app(services: Services, token: str) -> FastAPI:
    app = FastAPI(title="Headrace", version=version("headrace"), docs_url=None, redoc_url=None)
    app.state.services = services
    for module in IN_A_WORKSPACE:
        prefix = API + "/workspaces/{workspace}"
        app.include_router(module.router, prefix=prefix, responses=PROBLEM_RESPONSES)
    for module in (attempts, workspaces):
        app.include_router(module.router, prefix=API, responses=PROBLEM_RESPONSES)
    app.include_router(probes.router)
    answer_with_problems(app)
    app.add_middleware(Gate, token=token, vault=services.vault)
    return app
