"""Checks an installation from outside, through its api."""

import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from importlib.metadata import version

import httpx

from headrace.client.server import Server
from headrace_cli.doctor.findings import Finding, clock_beside
from headrace_cli.doctor.machine import console

TIMEOUT = 15.0


def through_api(server: Server) -> Iterator[Finding]:
    try:
        with httpx.Client(
            base_url=server.url, timeout=TIMEOUT, trust_env=not server.on_loopback
        ) as http:
            yield from ask(http, server)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        text = f"{server.url} does not answer ({error or type(error).__name__})"
        yield Finding("problem", "api", text, "Start it, or read its log. Check HEADRACE_URL.")


def ask(http: httpx.Client, server: Server) -> Iterator[Finding]:
    ready, now = http.get("/readyz"), time.time()
    try:
        theirs, ours = http.get("/openapi.json").json()["info"]["version"], version("headrace")
    except (ValueError, LookupError, TypeError):
        text = f"{server.url} does not answer as Headrace does"
        yield Finding("problem", "api", text, "Check HEADRACE_URL.")
        return
    if not ready.is_success:
        text = f"{server.url} cannot reach its database"
        yield Finding("problem", "api", text, "Start Postgres, or read the api's log.")
    elif theirs != ours:
        text = f"it is version {theirs}, and this command is {ours}"
        yield Finding("warning", "api", text, "Upgrade the older of the two.")
    else:
        yield Finding("ok", "api", f"version {theirs}, at {server.url}")
    if not server.is_local_stack and (date := ready.headers.get("date")):
        yield clock_beside("the api", now - parsedate_to_datetime(date).timestamp())
    if server.token:
        answer = http.get("/api/v1/workspaces", headers={"Authorization": f"Bearer {server.token}"})
        if answer.status_code == HTTPStatus.UNAUTHORIZED:
            advice = "Check HEADRACE_TOKEN, or run `headrace login`."
            yield Finding("problem", "token", "the api does not accept it", advice)
    yield console(http.get("/").is_success)
