"""A test's client, which applies each workflow from the project's files as the test runs it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import httpx

from headrace.client.api import Json, path
from headrace.client.apply.arguments import gather_given, values_of, with_values
from headrace.client.apply.gather import Gathered
from headrace.client.apply.paths import read_file
from headrace.client.apply.project import project_folder_of
from headrace.client.apply.trial import apply_for_trial, require_workflow, workflows_in
from headrace.client.client import Client
from headrace.client.errors import Misuse
from headrace.client.run import Run
from headrace.client.server import Server
from headrace.definitions.kinds.registry import address_of
from headrace.portability.trial import EVERYTHING, meant_for

ADVICE = {
    "secret": 'Call headrace.set_secret("{}", …) first',
    "connection": 'Set headrace.values["Connection/{}/url"] first',
    "notifier": 'Set headrace.values["Notifier/{}/url"] first',
}


class TrialClient(Client):
    def __init__(self, workspace: str, server: Server, near: Path, values: Path | None) -> None:
        """The project is the one that the folder `near` is in."""
        super().__init__(workspace, server)
        self.values: dict[str, object] = {}
        """As in a values file."""
        self.before_run: Callable[[], None] = lambda: None
        """Called before each request that may start a job."""
        self._near, self._values_file = near, values
        self._own: set[str] = set()
        """The addresses of what the test has applied itself, which the project never replaces."""

    def send(self, method: str, *arguments: Any, **options: Any) -> httpx.Response:
        __tracebackhide__ = True
        if method == "POST":
            self.before_run()
        return super().send(method, *arguments, **options)

    def run(self, workflow: str, params: Mapping[str, object] | None = None, **options: Any) -> Run:
        __tracebackhide__ = True  # pytest then shows the test's own line
        if f"Workflow/{workflow}" not in self._own:
            require_workflow(gathered := self._project(), workflow)
            apply_for_trial(self, gathered, [workflow], ADVICE, keep=sorted(self._own))
        return super().run(workflow, params, **options)

    def send_event(self, type: str, data: object = None, *, id: str | None = None) -> list[Run]:
        """Workflows are stopped here, so those that take events are started for this moment."""
        if project_folder_of(self._near):
            workflows = workflows_in(gathered := self._project())
            takers = {
                w.name for w in workflows if any(each.event_type == type for each in w.events)
            }
            if names := [name for name in sorted(takers) if f"Workflow/{name}" not in self._own]:
                apply_for_trial(self, gathered, names, ADVICE, keep=sorted(self._own))
        routes = [path("workflows", w["name"]) for w in self.items("workflows") if w.get("events")]
        for route in routes:
            self.post(f"{route}/start")
        try:
            return super().send_event(type, data, id=id)
        finally:
            for route in routes:
                self.post(f"{route}/stop")

    def _send(self, gathered: Gathered, **options: Any) -> Json:
        """What the test applies itself also gets its values, and alerts nobody."""
        shared = (
            values_of(read_file(str(self._values_file)) if self._values_file else None)
            | self.values
        )
        definitions = [each.definition for each in gathered.load().documents]
        if values := {key: shared[key] for key in meant_for(definitions, shared)}:
            gathered = with_values(gathered, values | values_of(gathered.values))
        applied = apply_for_trial(self, gathered, [EVERYTHING], ADVICE, **options)
        if not options["dry_run"]:
            self._own.update(map(address_of, definitions))
        return applied

    def _project(self) -> Gathered:
        if not (folder := project_folder_of(self._near)):
            raise Misuse(
                f"there is no headrace.yaml in {self._near} or above it. Without a project, call"
                " headrace.apply(PATH) before you run a workflow"
            )
        gathered = gather_given([folder], self._values_file)
        return with_values(gathered, self.values) if self.values else gathered
