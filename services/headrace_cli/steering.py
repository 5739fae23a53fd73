"""Cancel, rerun and mark are recorded by the api, and carried out by a supervisor."""

from http import HTTPStatus
from typing import Any

from headrace_cli.client import Client, Json, stated
from headrace_cli.errors import CommandError


def steer(client: Client, run: str, action: str, **body: Any) -> Json:
    """The run, once that has been done to it."""
    response = client.send("POST", f"{run}/{action}", json=stated(body))
    view: Json = response.json()
    if response.status_code == HTTPStatus.ACCEPTED:
        raise CommandError(
            "no supervisor has answered yet. The request is recorded, so do not repeat it:"
            f" `{client.hint('show ' + view['id'])}` tells when it has been carried out"
        )
    return view
