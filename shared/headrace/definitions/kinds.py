"""Every kind of definition, and the form in which one is stored."""

from typing import Any

from headrace.definitions.calendar import Calendar
from headrace.definitions.connection import Connection
from headrace.definitions.fields import Model
from headrace.definitions.file import File
from headrace.definitions.notifier import Notifier
from headrace.definitions.script import Script
from headrace.definitions.workflow import Workflow
from headrace.definitions.workspace import Workspace

Definition = Workspace | Connection | Calendar | Notifier | File | Script | Workflow
KINDS: dict[str, type[Definition]] = {
    kind.__name__: kind
    for kind in (Workspace, Connection, Calendar, Notifier, File, Script, Workflow)
}
WithParameters = Workspace | Script | Workflow


def to_body(model: Model) -> dict[str, Any]:
    """The same for two texts that mean the same, so that neither makes a version of the other."""
    return model.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def from_body(body: dict[str, Any]) -> Definition:
    return KINDS[body["kind"]].model_validate(body)


def address_of(definition: Definition) -> str:
    """Such as `Workflow/daily`. No two definitions in a workspace have the same."""
    is_named = not isinstance(definition, Workspace)
    return f"{definition.kind}/{definition.name}" if is_named else definition.kind
