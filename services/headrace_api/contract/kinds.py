"""The routes for definitions read and give plain JSON. Here they get each kind's own schema."""

import json
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from headrace.definitions.json_schema import AsWritten
from headrace.definitions.kinds.registry import PLURALS, Definition
from headrace.runs.states import State
from headrace_api.contract.examples import DEFINITIONS, WORKFLOW_AS_YAML
from headrace_api.definition_store.draft_history import Draft
from headrace_api.runs.connection_holders import ConnectionUse
from headrace_api.runs.container_states import ContainerState

Json = dict[str, Any]

REF = "#/components/schemas/"
ANY_OBJECT = {"type": "object", "additionalProperties": True}


class Facts(BaseModel, use_attribute_docstrings=True):
    """What the api adds to a definition. A list leaves out `jobs` and `text`."""

    name: str
    version: int | None = None
    """Null while it is only a draft."""
    revision: int | None = None
    """Grows with each change. Send it back, so that another's change is not overwritten."""
    has_draft: bool = False
    source: str | None = None
    """What it was applied from."""
    updated_at: datetime | None = None
    updated_by: str | None = None


class ScriptFacts(Facts):
    draft: Draft | None = None
    implied_owner: str | None = None
    """Its creator, if `owner` shows them only because it states none."""
    last_run_at: datetime | None = None
    last_run_state: State | None = None


class WorkflowFacts(ScriptFacts):
    started: bool = False
    stopped_by: str | None = None
    next_run_at: datetime | None = None
    schedules_in_words: dict[str, str] = {}
    health: Literal["healthy", "failing"] | None = None
    """By the run with the latest plan time. Null until one has succeeded or failed."""
    health_run: UUID | None = None
    run_timezone: str | None = None
    """That of the dates of a run by hand, and of plan times without an offset. Not in a list."""


class ConnectionFacts(ConnectionUse, Facts):
    pass


class ContainerFacts(ContainerState, Facts):
    pass


FACTS_OF: dict[str, type[Facts]] = {
    "Workflow": WorkflowFacts,
    "Script": ScriptFacts,
    "Connection": ConnectionFacts,
    "Container": ContainerFacts,
}


class AsOneOf(AsWritten):
    """Generators of clients understand `oneOf`, and not the `if` that suits editors."""

    def tagged_union_schema(self, schema: Any) -> Json:
        return GenerateJsonSchema.tagged_union_schema(self, schema)


def definition_schemas() -> Json:
    whole = TypeAdapter(Definition).json_schema(
        ref_template=REF + "{model}Definition", schema_generator=AsOneOf
    )
    schemas = {f"{name}Definition": part for name, part in whole.pop("$defs").items()}
    schemas["AnyDefinition"] = whole
    for kind in (*PLURALS.values(), "Workspace"):
        own = FACTS_OF.get(kind, Facts).model_json_schema(ref_template=REF + "{model}")
        facts = own["properties"]
        schemas |= own.get("$defs", {})
        schemas[f"Stored{kind}"] = {
            "type": "object",
            "description": Facts.__doc__,
            "required": ["kind", "name"],
            "properties": schemas[f"{kind}Definition"]["properties"] | facts,
        }
    return schemas


def type_definitions(operation: Json, route: str, plural: str | None) -> None:
    kind = PLURALS[plural] if plural else "Workspace"
    stored = {"$ref": f"{REF}Stored{kind}"}
    answer = operation["responses"].get("200", {}).get("content", {}).get("application/json", {})
    is_untyped = ANY_OBJECT.items() <= answer.get("schema", {}).items()
    if is_untyped and (plural or route in ("read_workspace", "put_workspace")):
        answer["schema"] = stored
    elif route == "list_definitions":
        properties = {
            "items": {"type": "array", "items": stored},
            "next": {"type": ["string", "null"]},
        }
        page = {"type": "object", "required": ["items"], "properties": properties}
        answer["schema"] = page
    if route in ("put_definition", "put_workspace"):
        takes(operation, {"anyOf": [{"$ref": f"{REF}{kind}Definition"}, stored]}, DEFINITIONS[kind])
        operation["requestBody"]["required"] = route == "put_definition"
    elif route == "apply":
        several = {"type": "array", "items": {"$ref": f"{REF}AnyDefinition"}}
        takes(operation, several, [DEFINITIONS["Workflow"]], WORKFLOW_AS_YAML)
    elif route == "test_unsaved_notifier":
        takes(operation, {"$ref": f"{REF}NotifierDefinition"}, DEFINITIONS["Notifier"])
    elif route == "check_definition":
        takes(operation, {"$ref": f"{REF}AnyDefinition"}, DEFINITIONS["Workflow"], WORKFLOW_AS_YAML)


def takes(operation: Json, schema: Json, example: object, as_yaml: str | None = None) -> None:
    content = {
        "application/json": {"schema": schema, "example": example},
        "application/yaml": {
            "schema": {"type": "string"},
            "example": as_yaml or json.dumps(example),
        },
    }
    operation["requestBody"] = {"required": True, "content": content}
