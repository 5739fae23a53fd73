"""How a value in Trino's JSON becomes text. Within others they come as they do alone."""

import base64
import json
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from headrace_executor.databases.child.driver import text_of
from headrace_executor.databases.generic.errors import DatabaseError

Signature = dict[str, Any]
"""A type, as the protocol describes it."""
NESTED = ("array", "map", "row")


def cell_of(signature: Signature, value: Any) -> str | None:
    if value is None:
        return None
    if signature["rawType"] in NESTED:
        return json_of(signature, value)
    if signature["rawType"] == "varbinary":
        return text_of(base64.b64decode(value))
    if signature["rawType"] == "timestamp with time zone":
        return with_offset(*value.rsplit(" ", 1))
    return text_of(value)


def json_of(signature: Signature, value: Any) -> str:
    if value is None:
        return "null"
    inner = [argument["value"] for argument in signature["arguments"]]
    match signature["rawType"]:
        case "array":
            return f"[{','.join(json_of(inner[0], each) for each in value)}]"
        case "map":
            return object_of([(str(cell_of(inner[0], key)), inner[1], value[key]) for key in value])
        case "row":
            fields = [
                (field.get("fieldName", {}).get("name"), field["typeSignature"], each)
                for field, each in zip(inner, value, strict=True)
            ]
            names = {name for name, *_ in fields} - {None}
            if len(names) == len(fields):
                return object_of(fields)
            return f"[{','.join(json_of(held, each) for _, held, each in fields)}]"
        case "json":
            return str(value)
        case "timestamp" | "timestamp with time zone":
            return dumped(str(cell_of(signature, value)).replace(" ", "T"))
    return dumped(cell_of(signature, value) if isinstance(value, str) else value)


def object_of(entries: list[tuple[str, Signature, Any]]) -> str:
    pairs = (f"{dumped(key)}:{json_of(signature, value)}" for key, signature, value in entries)
    return "{" + ",".join(pairs) + "}"


def dumped(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def with_offset(local: str, zone: str) -> str:
    if zone[0] in "+-" or zone == "UTC":
        return local + zone.replace("UTC", "+00:00")
    moment = datetime.fromisoformat(local).replace(tzinfo=ZoneInfo(zone))
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise DatabaseError(f"{local} occurs twice in {zone}. Select it AT TIME ZONE 'UTC'")
    return local + moment.isoformat(timespec="seconds")[19:]
