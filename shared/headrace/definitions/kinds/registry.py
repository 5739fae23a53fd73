"""Every kind of definition, and the form in which one is stored."""

from typing import Any, get_args

from headrace.definitions.fields import Model
from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.container import Container
from headrace.definitions.kinds.file import File
from headrace.definitions.kinds.function import Function
from headrace.definitions.kinds.node import Node
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.table import Table
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace

Resource = Cluster | Function | Container | Node
"""What jobs run on or with. They name it by a `Use`."""
Definition = (
    Workspace | Connection | Table | Calendar | Notifier | File | Resource | Script | Workflow
)
RESOURCES: dict[str, type[Resource]] = {kind.__name__: kind for kind in get_args(Resource)}
KINDS: dict[str, type[Definition]] = {kind.__name__: kind for kind in get_args(Definition)}
PLURAL_OF = {kind: f"{kind.lower()}s" for kind in KINDS} | {"Table": "declared-tables"}
"""Each kind's name in the API's paths. `tables` are all that jobs use, declared or not."""
PLURALS = {PLURAL_OF[kind]: kind for kind in KINDS if kind not in ("Workspace", "File")}
WithParameters = Workspace | Script | Workflow
InProject = Script | Workflow


def to_body(model: Model) -> dict[str, Any]:
    """The same for two texts that mean the same, so that neither makes a version of the other."""
    return model.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def from_body(body: dict[str, Any]) -> Definition:
    return KINDS[body["kind"]].model_validate(body)


def address_of(definition: Definition) -> str:
    """Such as `Workflow/daily`. No two definitions in a workspace have the same."""
    is_named = not isinstance(definition, Workspace)
    return f"{definition.kind}/{definition.name}" if is_named else definition.kind
