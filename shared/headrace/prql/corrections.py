"""Where prqlc's SQL would not run on ClickHouse or Trino, or would mean something else there.

These change its relational form, which is JSON, before it writes SQL from that.
"""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

Node = dict[str, Any]

GIVE_DEFAULTS = {f"std.{name}" for name in ("min", "max", "average", "stddev", "lag", "lead")}
"""Where there is no row, ClickHouse's give 0 or NaN, unless their argument can be NULL."""


class Refused(ValueError):
    def __init__(self, message: str, node: Node, source: str) -> None:
        start = int(re.split("[:-]", node.get("span") or "1:0")[1])
        line, column = source.count("\n", 0, start) + 1, start - source.rfind("\n", 0, start)
        super().__init__(f"[ :{line}:{column} ]\n╰─ {message}")


def nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


class Corrections:
    """For a dialect that needs none. The others override what they need."""

    operators: ClassVar[dict[str, str]] = {}
    """The SQL that stands in for one of prqlc's operators."""

    def correct(self, query: Node, source: str) -> None:
        for node in [node for node in nodes(query) if isinstance(node.get("kind"), dict)]:
            operator = node["kind"].get("Operator", {})
            if template := self.operators.get(operator.get("name", "")):
                node["kind"] = as_sql(template, *operator["args"])
            else:
                self.correct_expression(node)

    def correct_expression(self, node: Node) -> None:
        pass

    def corrected_sql(self, sql: str, query: Node) -> str:
        return sql


class ClickhouseCorrections(Corrections):
    operators: ClassVar = {
        "std.div_f": "(toFloat64({0}) / toFloat64({1}))",  # a decimal would be cut to its scale
        "std.text.lower": "lowerUTF8({0})",
        "std.text.upper": "upperUTF8({0})",
        "std.text.extract": "substringUTF8({2}, {0}, {1})",
    }

    def correct(self, query: Node, source: str) -> None:
        for table in (query, *query["tables"]):
            check_names(table["relation"], source)
        super().correct(query, source)

    def correct_expression(self, node: Node) -> None:
        operator = node["kind"].get("Operator", {})
        if operator.get("name") in GIVE_DEFAULTS:
            operator["args"][-1] = {"kind": as_sql("toNullable({0})", operator["args"][-1])}

    def corrected_sql(self, sql: str, query: Node) -> str:
        is_outer = any(node["Join"]["side"] != "Inner" for node in nodes(query) if "Join" in node)
        # Or a row without a match would get zeros and empty strings.
        return f"{sql} SETTINGS join_use_nulls = 1" if is_outer else sql


class TrinoCorrections(Corrections):
    operators: ClassVar = {
        "std.div_f": "(({0}) * 1e0 / ({1}))",  # 7 / 2 would be 3
        "std.concat": "(CAST({0} AS varchar) || CAST({1} AS varchar))",
        "std.concat_array": "coalesce(array_join(array_agg({0}), ''), '')",
        "std.regex_search": "regexp_like({0}, {1})",
        "std.text.length": "length({0})",
    }

    def correct_expression(self, node: Node) -> None:
        literal = node["kind"].get("Literal")
        if isinstance(literal, dict) and (sql := trino_literal(literal)):
            node["kind"] = as_sql(sql)

    def corrected_sql(self, sql: str, query: Node) -> str:
        return re.sub(r" (LIMIT \d+) (OFFSET \d+)", r" \2 \1", sql)


CORRECTIONS = {"clickhouse": ClickhouseCorrections(), "trino": TrinoCorrections()}
"""By the dialect's name."""


def as_sql(template: str, *arguments: Node) -> Node:
    parts = [
        {"Expr": {"expr": arguments[int(part)], "format": None}} if n % 2 else {"String": part}
        for n, part in enumerate(re.split(r"\{(\d)\}", template))
    ]
    return {"SString": parts}


def trino_literal(literal: Node) -> str | None:
    if moment := literal.get("Timestamp"):
        parts = re.fullmatch(r"(.*?)T(\d\d)([\d:.]*)(Z|[+-]\d\d)?:?(\d\d)?", moment)
        assert parts
        day, hour, rest, zone, minutes = parts.groups("")
        zone = " UTC" if zone == "Z" else zone and f" {zone}:{minutes or '00'}"
        return f"TIMESTAMP '{day} {hour}{rest or ':00'}{zone}'"
    if span := literal.get("ValueAndUnit"):
        count, unit = span["n"], span["unit"].removesuffix("s").upper()
        others = {"WEEK": f"'{count * 7}' DAY", "MILLISECOND": f"'{count / 1000:.3f}' SECOND"}
        return "INTERVAL " + others.get(unit, f"'{count}' {unit}")
    return None


def check_names(relation: Node, source: str) -> None:
    """In ClickHouse, a new column hides the old one of its name even from the steps before it."""
    steps = relation["kind"].get("Pipeline", [])
    selects = [step["Select"] for step in steps if "Select" in step]
    tables = [
        step.get("From") or step["Join"]["with"] for step in steps if {"From", "Join"} & {*step}
    ]
    if not selects or len(tables) > 1:  # with a join, each name has its table before it
        return
    old = {str(name): number for name, number in tables[0]["columns"]}
    computed = {step["Compute"]["id"]: step["Compute"] for step in steps if "Compute" in step}
    used = [node["ColumnRef"] for node in nodes(steps) if "ColumnRef" in node] + selects[-1]
    used += [number for node in nodes(steps) for number in node.get("partition", ())]
    windows = [compute.get("window") for compute in computed.values()]
    used += [node["column"] for node in nodes(windows) if "column" in node]
    used += [node["column"] for node in nodes(steps) if node.get("column") in old.values()]
    for name, number in zip(relation["columns"], selects[-1], strict=True):
        hidden = old.get(str(name), number)
        own = [node.get("ColumnRef") for node in nodes(computed.get(number))].count(hidden)
        # The new one is written out again wherever it is used.
        if hidden != number and (used.count(hidden) > own or (own and used.count(number) > 1)):
            message = f"ClickHouse would take the new `{name['Single']}` for the old one. Rename it"
            raise Refused(message, computed.get(number, {}).get("expr", {}), source)
