"""Takes apart the types that DuckDB gives to lists, structs and maps."""

import re

from headrace_executor.databases.duckdb.types import LIST

QUOTED = r'"(?:[^"]++|""|(?!))*+"'
TOKEN = re.compile(rf'{QUOTED}|[^"(),]++|.', re.DOTALL)
MEMBER = re.compile(rf"({QUOTED}|\S++) (.*)", re.DOTALL)


def element_of(declared: str) -> str | None:
    return match[1] if (match := LIST.fullmatch(declared)) else None


def key_and_value_of(declared: str) -> list[str]:
    return arguments(declared) if declared.startswith("MAP(") and declared[-1] == ")" else []


def members_of(declared: str) -> list[tuple[str, str]]:
    """Of a struct: each one's name and type."""
    is_struct = declared.startswith("STRUCT(") and declared[-1] == ")"
    found = filter(None, map(MEMBER.fullmatch, arguments(declared) if is_struct else ()))
    return [(m[1][1:-1].replace('""', '"') if m[1][0] == '"' else m[1], m[2]) for m in found]


def arguments(declared: str) -> list[str]:
    found, depth = [""], 0
    for token in TOKEN.findall(declared.partition("(")[2][:-1]):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            found.append("")
        else:
            found[-1] += token
    return [each.strip() for each in found]
