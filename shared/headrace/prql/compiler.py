"""Runs prqlc, as a program of its own: a query that recurses would crash whatever calls it.

It reads a request as JSON, and answers with `error`, or with `sql` in which a word stands for each
of `strings`. prqlc does not escape strings for the dialect, so they are taken out of its way: after
it has folded constants, which needs their real text, and before it writes SQL.
"""

import json
import re
import resource
import secrets
import sys
from typing import Any

import prqlc

from headrace.prql.corrections import CORRECTIONS, Corrections, Refused, nodes

MOST_MEMORY = 1 << 30
MOST_CPU_SECONDS = 10
EXCLUDED = re.compile(r"\* EXCLUDE \(([^)]*)\)")


def to_sql(query: Any, target: str) -> str:
    options = prqlc.CompileOptions(format=False, signature_comment=False, target=f"sql.{target}")
    return prqlc.rq_to_sql(json.dumps(query), options)


def check_exclusions(parsed: Any, query: Any, source: str) -> None:
    """Where the dialect cannot leave a column out of `*`, prqlc quietly leaves it in."""
    for node in nodes(parsed):
        unary = node.get("Unary") or {}
        if unary.get("op") == "Not" and "Tuple" in unary["expr"]:
            names = ", ".join(EXCLUDED.findall(to_sql(query, "duckdb"))).split(", ")
            if any(name and not name.startswith("_expr_") for name in names):
                message = "this database cannot leave columns out of `*`. Select those to keep"
                raise Refused(message, node, source)


def take_strings(query: Any, source: str) -> dict[str, str]:
    formats = set()
    for node in nodes(query):
        if node.get("name") == "std.date.to_text":  # prqlc must read its pattern
            for part in nodes(node["args"][0]):
                formats.add(id(part))
                if re.search(r"[\\']", str(part.get("String") or part.get("RawString"))):
                    message = "a date's pattern cannot hold a quote or a backslash"
                    raise Refused(message, node["args"][0], source)
    # The text of an s-string is called String too, but is SQL.
    sql = {id(part) for node in nodes(query) for part in node.get("SString") or ()}
    words: dict[str, str] = {}
    nonce = secrets.token_hex(8)
    for node in nodes(query):
        for key in ("String", "RawString"):
            if isinstance(node.get(key), str) and id(node) not in formats and id(node) not in sql:
                node[key] = words.setdefault(node[key], f"s{nonce}_{len(words)}_")
    return {word: text for text, word in words.items()}


def answer(source: str, target: str | None, dialect: str, parse_only: bool) -> dict[str, Any]:
    try:
        parsed = prqlc.prql_to_pl(source)
        if parse_only:
            return {"sql": "", "strings": {}}
        query = json.loads(prqlc.pl_to_rq(parsed))
        if target not in (None, "duckdb"):
            check_exclusions(json.loads(parsed), query, source)
        corrections = CORRECTIONS.get(dialect, Corrections())
        corrections.correct(query, source)
        strings = take_strings(query, source)
        sql = to_sql(query, target or "duckdb")
        return {"sql": corrections.corrected_sql(sql, query), "strings": strings}
    except Refused as error:
        return {"error": str(error)}
    except ValueError as error:
        return {"error": placed(source, target) or str(error)}


def placed(source: str, target: str | None) -> str | None:
    """Only the whole compiler says where an error is."""
    try:
        prqlc.compile(source, prqlc.CompileOptions(target=f"sql.{target or 'duckdb'}"))
    except ValueError as error:
        return str(error)
    return None


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    print(json.dumps(answer(**json.load(sys.stdin.buffer))))
