"""Sends a cancel, rerun or mark, and asks for a run until it is over."""

import math
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import httpx

from headrace.client.api import TIMEOUT, Api, Json, path, without_nulls
from headrace.client.errors import HeadraceError

SHORTEST_WAIT = 0.4
TIME_TO_ANSWER = 5.0
TIME_TO_STOP = 60.0
OPEN = ("waiting", "running", "cancelling")


def send_command(client: Api, run: str, action: str, **body: Any) -> Json:
    """The run, once that has been done to it."""
    response = client.send("POST", f"{run}/{action}", json=without_nulls(body))
    view: Json = response.json()
    if response.status_code == HTTPStatus.ACCEPTED:
        raise HeadraceError(
            "the request is recorded and not yet carried out: no supervisor has answered."
            " Do not repeat it."
            f" `{client.hint('show ' + view['id'])}` tells when it has been carried out"
        )
    return view


def is_over(run: Json) -> bool:
    """It has ended, and nothing that is recorded will take it up again."""
    return bool(run["ended_at"]) and all(each["refusal"] for each in run["open_commands"])


def next_view(client: Api, run: Json, wait: float, until: float = math.inf) -> Json:
    """The api answers as soon as the run ends, so a long wait delays nothing."""
    asked = time.monotonic()
    patience = TIMEOUT if until == math.inf else httpx.Timeout(wait + TIME_TO_ANSWER)
    route = f"runs/{run['id']}"
    view: Json = client.send("GET", route, {"wait": wait}, until=until, timeout=patience).json()
    if not is_over(view):  # an api that is stopping answers at once
        time.sleep(max(min(asked + SHORTEST_WAIT, until) - time.monotonic(), 0))
    return view


def cancel_everything(client: Api) -> None:
    """Returns when nothing of the workspace is at work, here or on another system."""
    for workflow in client.items("workflows"):
        if workflow["started"]:  # a continuous one would come back
            client.post(path("workflows", workflow["name"], "stop"))
    until = time.monotonic() + TIME_TO_STOP
    while runs := [run for state in OPEN for run in client.items("runs", state=state)]:
        if time.monotonic() > until:
            raise HeadraceError(f"run {runs[0]['id']} has not stopped in {TIME_TO_STOP:.0f}s")
        for run in (run for run in runs if run["state"] != "cancelling"):
            with suppress(HeadraceError):  # it has ended meanwhile
                client.post(f"runs/{run['id']}/cancel")
        client.get(f"runs/{runs[0]['id']}", wait=1)
