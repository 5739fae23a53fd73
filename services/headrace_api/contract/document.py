"""Gives every operation a lasting id, a summary, its security, its problems and examples."""

import re
from typing import Any

from fastapi import FastAPI

from headrace.definitions.kinds.registry import PLURALS
from headrace_api.contract.examples import BODIES, example_of
from headrace_api.contract.kinds import definition_schemas, type_definitions
from headrace_api.contract.payloads import type_payloads
from headrace_api.http.idempotency import LONGEST_KEY

Json = dict[str, Any]

DESCRIPTION = """\
Runs a data team's jobs. A workspace holds everything, and `default` exists.

Errors are RFC 9457 problems. Lists take `limit` and `cursor`, and give the next cursor as `next`.
An operation's `x-needs` is the role that it needs. Operations tagged `attempts` are between
Headrace's own parts, and may change."""
SCHEMES = {
    "token": {
        "type": "http",
        "scheme": "bearer",
        "description": "A service's token, a session from `sign_in`, or the bootstrap token.",
    },
    "attempt": {
        "type": "http",
        "scheme": "bearer",
        "description": "Given with one attempt's grant.",
    },
    "driver": {"type": "apiKey", "in": "header", "name": "Headrace-Ticket"},
}
PROBLEM = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/ProblemBody"}}}
PROBLEMS = {
    "4XX": {"description": "Refused. `detail` says why.", "content": PROBLEM},
    "5XX": {"description": "Headrace or a server that it needs has failed.", "content": PROBLEM},
}
IDEMPOTENCY_KEY = {
    "name": "idempotency-key",
    "in": "header",
    "required": False,
    "description": "The same request with the same key changes nothing, and gets the first answer.",
    "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
}
# The routes that stand under each plural, by the name of their function.
OF_A_KIND = {
    "list_definitions": "list_{plural}",
    "read_definition": "read_{kind}",
    "put_definition": "put_{kind}",
    "delete_definition": "delete_{kind}",
    "list_versions": "list_{kind}_versions",
    "read_version": "read_{kind}_version",
    "compare_versions": "compare_{kind}_versions",
    "submit_draft": "submit_{kind}_draft",
    "discard_draft": "discard_{kind}_draft",
    "read_impact": "read_{kind}_impact",
    "list_drafts": "list_{kind}_drafts",
    "read_draft": "read_{kind}_draft",
    "restore_draft": "restore_{kind}_draft",
    "roll_back": "roll_back_{kind}",
}
# Where the id does not say it.
SUMMARIES = {
    "apply": "Save definitions, all or none",
    "export": "Export definitions as YAML",
    "health": "Is the api alive?",
    "list_glances": "List workflows with their latest runs",
    "preview": "Preview a workflow's coming runs",
    "read_changes": "Read what has changed in a run",
    "read_grid": "Read the states of a workflow's jobs, run by run",
    "read_me": "Who am I?",
    "readiness": "Can the api do its work?",
    "rerun": "Run a run's jobs again",
    "sample": "Read a source's first rows",
    "why": "Why did a workflow not run?",
}
ALSO_ANSWERS = {
    "put_definition": ("201", "It is new."),
    "put_workspace": ("201", "It is new."),
    "set_member": ("201", "It is new."),
    "upload_file": ("201", "It made a new version."),
    "start_backfill": ("200", "A dry run."),
}
MEANINGS = {"200": "Done.", "201": "Made.", "202": "Taken.", "204": "Done.", "303": "Go there."}


def document_of(app: FastAPI) -> Json:
    document = FastAPI.openapi(app)
    document["info"]["description"] = DESCRIPTION
    document["components"]["securitySchemes"] = SCHEMES
    document["components"]["schemas"] |= definition_schemas()
    for path, operations in document["paths"].items():
        plural = next((each for each in path.split("/")[5:6] if each in PLURALS), None)
        for method, operation in operations.items():
            # FastAPI's own id is the function's name, then the path and the method.
            route = operation["operationId"].removesuffix(re.sub(r"\W", "_", f"{path}_{method}"))
            name(operation, route, plural)
            type_definitions(operation, route, plural)
            type_payloads(operation, route)
            add_answers(operation, route)
            operation["security"] = security_of(operation, path)
            if method != "get" and operation["security"] == [{"token": []}]:
                add_idempotency_key(operation)
            add_examples(operation, route, path)
    drop_unused_schemas(document)
    return document


def name(operation: Json, route: str, plural: str | None) -> None:
    if plural and route in OF_A_KIND:
        words = plural.replace("-", "_")
        route = OF_A_KIND[route].format(plural=words, kind=words.removesuffix("s"))
        operation["tags"] = [plural]
    operation["operationId"] = route
    operation["summary"] = SUMMARIES.get(route) or route.replace("_", " ").capitalize()


def add_answers(operation: Json, route: str) -> None:
    responses = operation["responses"]
    responses.pop("422", None)  # FastAPI's own shape, which is never sent
    for status, response in responses.items():
        if response["description"] == "Successful Response":
            response["description"] = MEANINGS[status]
        for content in response.get("content", {}).values():
            content.get("schema", {}).pop("title", None)
    if route in ALSO_ANSWERS:
        status, meaning = ALSO_ANSWERS[route]
        responses[status] = next(iter(responses.values())) | {"description": meaning}
    responses |= PROBLEMS


def add_idempotency_key(operation: Json) -> None:
    parameters = operation.setdefault("parameters", [])
    if all(each["name"] != IDEMPOTENCY_KEY["name"] for each in parameters):
        parameters.append(dict(IDEMPOTENCY_KEY))


def add_examples(operation: Json, route: str, path: str) -> None:
    for parameter in operation.get("parameters", ()):
        if (example := example_of(parameter, path)) is not None:
            parameter["example"] = example
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        if media_type.endswith("json") and route in BODIES:
            content.setdefault("example", BODIES[route])


def security_of(operation: Json, path: str) -> list[Json]:
    if path.startswith("/api/v1/attempts/"):
        return [{"attempt": []}]
    if any(each["name"] == SCHEMES["driver"]["name"] for each in operation.get("parameters", ())):
        return [{"driver": []}]
    return [] if operation.get("x-needs") == "anyone" else [{"token": []}]


def drop_unused_schemas(document: Json) -> None:
    schemas = document["components"]["schemas"]
    used: set[str] = set()
    unread = [document["paths"]]
    while unread:
        named = set(re.findall(r"#/components/schemas/([\w.-]+)", repr(unread.pop()))) - used
        used |= named
        unread += (schemas[each] for each in named)
    document["components"]["schemas"] = {each: schemas[each] for each in sorted(used)}
