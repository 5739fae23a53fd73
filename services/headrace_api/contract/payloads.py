"""The bodies that routes read or write themselves, and that FastAPI therefore cannot see."""

from typing import Any

from headrace.results.models import PARQUET
from headrace.results.xlsx_export import XLSX

Json = dict[str, Any]

TEXT = {"type": "string"}
BYTES = {"type": "string", "format": "binary"}
CLOUD_EVENT = {
    "type": "object",
    "required": ["specversion", "id", "source", "type"],
    "properties": dict.fromkeys(("specversion", "id", "source", "type", "traceparent"), TEXT)
    | {"data": {"description": "Any JSON: `Event.data` in expressions."}},
}
RAW = {"application/octet-stream": BYTES}
TAKES: dict[str, Json] = {
    "post_event": {
        "application/cloudevents+json": CLOUD_EVENT,
        "application/json": {"description": "A CloudEvent or, with `type`, any JSON."},
    },
    "put_result": {"application/json": {"$ref": "#/components/schemas/Table"}},
    "put_handover": RAW,
    "claim_attempt": RAW,
    "add_driver_output": RAW,
}
GIVES: dict[str, Json] = {
    "read_result": {"text/csv": TEXT, XLSX: BYTES, PARQUET: BYTES},
    "download_artifacts": {"application/zip": BYTES},
    "read_work": {"application/json": {"type": "object"}},
    "read_attempt_snapshot": {"application/json": {"type": "array"}},
    "read_schema": {"application/json": {"type": "object", "description": "A JSON Schema."}},
    "export": {"application/yaml": TEXT},
}


def type_payloads(operation: Json, route: str) -> None:
    if route in TAKES:
        operation["requestBody"] = {"content": content_of(TAKES[route])}
    if route in GIVES:
        operation["responses"]["200"]["content"] |= content_of(GIVES[route])
    for part in (operation.get("requestBody", {}), *operation["responses"].values()):
        if "application/octet-stream" in part.get("content", ()):
            part["content"] = content_of(RAW)


def content_of(schemas: Json) -> Json:
    return {media_type: {"schema": dict(schema)} for media_type, schema in schemas.items()}
