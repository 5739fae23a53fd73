"""`Client`: Headrace for a Python program."""

import re
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from headrace.client.api import Api, Json, path, without_nulls
from headrace.client.errors import Forbidden, Misuse, NotFound
from headrace.client.lookup import find_definition, find_run, find_workflow
from headrace.client.run import Run, names_in
from headrace.client.server import Server, find_server

if TYPE_CHECKING:
    from headrace.client.apply.gather import Gathered
    from headrace.sdk.parts import Definition

KEY = re.compile(r"[!-~]([ -~]{0,253}[!-~])?")


class Change(NamedTuple):
    kind: str
    name: str
    change: str
    """`created`, `updated`, `unchanged`, `drafted` or `deleted`."""
    version: int | None
    diff: str


class Client(Api):
    """One workspace of a Headrace. It finds the server and the token as the command does.

    A request that gets no answer is sent again, and a change is still made only once.
    """

    def __init__(
        self,
        workspace: str | None = None,
        server: Server | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        super().__init__(workspace, server or find_server(url, token))

    def __repr__(self) -> str:
        return f"<Client of workspace {self.workspace} at {self.url}>"

    def run(
        self,
        workflow: str,
        params: Mapping[str, object] | None = None,
        *,
        plan_time: date | str | None = None,
        only: str | Iterable[str] | None = None,
        draft: bool = False,
        idempotency_key: str | None = None,
    ) -> Run:
        """Starts a run, and returns at once. The same key again gives the same run."""
        jobs = None if only is None else names_in(only)
        body = {"params": params, "plan_time": plan_time, "only": jobs, "draft": draft}
        try:
            started = self._create(
                path("workflows", workflow, "runs"), without_nulls(body), idempotency_key
            )
        except NotFound:
            with suppress(Forbidden):  # a token for one workflow cannot look for others
                find_workflow(self, workflow)  # it suggests the name that was meant
            raise
        return Run(self, started)

    def get_run(self, run: str) -> Run:
        """By its id or, for the latest of a workflow, by that name."""
        return Run(self, self.get(find_run(self, run)))

    def runs(
        self, workflow: str | None = None, *, state: str | None = None, limit: int = 20
    ) -> list[Run]:
        """The newest first."""
        found = list(self.newest("runs", limit, workflow=workflow, state=state))
        if workflow and not found:
            with suppress(Forbidden):  # a token for one workflow cannot read definitions
                find_definition(self, workflow)
        return [Run(self, each) for each in found]

    def send_event(self, type: str, data: object = None, *, id: str | None = None) -> list[Run]:
        """The runs that it starts, if any. The same `id` again gives the same runs."""
        event = {"specversion": "1.0", "source": "headrace.api", "type": type, "data": data}
        key = str(uuid.uuid4()) if id is None else id
        return list(map(self.get_run, self._create("events", event | {"id": key}, None)["runs"]))

    def tables(self, search: str | None = None, *, workflow: str | None = None) -> list[Json]:
        """Those that jobs read and write, each as `GET /tables` has it."""
        return list(self.items("tables", search=search, workflow=workflow))

    def table(self, id: str) -> Json:
        """One, such as `dw/sales.orders`, with its columns and its latest updates."""
        return self.get("table", id=id)

    def lineage(
        self,
        table: str | None = None,
        *,
        column: str | None = None,
        direction: str = "both",
        depth: int | None = None,
    ) -> Json:
        """The `tables` and `edges` upstream and downstream of a table, or all of them."""
        return self.get("lineage", table=table, column=column, direction=direction, depth=depth)

    def set_secret(self, name: str, value: str) -> None:
        self.send("PUT", path("secrets", name), json={"value": value})

    def apply(
        self,
        *definitions: "str | PathLike[str] | Definition | Iterable[Definition]",
        values: str | PathLike[str] | Mapping[str, object] | None = None,
        prune: bool = False,
        draft: bool = False,
        stopped: bool = False,
        dry_run: bool = False,
        force: bool = False,
        source: str | None = None,
        note: str | None = None,
    ) -> list[Change]:
        """Saves all or none, as `headrace apply` does. Give either paths or objects."""
        from headrace.client.apply.arguments import gather_given  # slow to load

        gathered = gather_given(definitions, values)
        flags = {"prune": prune, "draft": draft, "stopped": stopped, "dry_run": dry_run}
        applied = self._send(gathered, source=source, note=note, force=force, **flags)
        return [Change(*map(each.get, Change._fields)) for each in applied["items"]]

    def _send(self, gathered: "Gathered", **options: Any) -> Json:
        from headrace.client.apply.request import send_gathered

        return send_gathered(self, gathered, **options).answer

    def _create(self, route: str, body: Mapping[str, object], key: str | None) -> Any:
        from pydantic_core import to_json  # it also writes dates, decimals and UUIDs

        if key is not None and not KEY.fullmatch(key):
            raise Misuse("an idempotency key has 1 to 255 ASCII characters")
        headers = without_nulls({"Content-Type": "application/json", "Idempotency-Key": key})
        try:
            content = to_json(body)
        except ValueError as error:
            raise Misuse(f"this cannot be sent as JSON: {error}") from None
        return self.send("POST", route, content=content, headers=headers).json()
