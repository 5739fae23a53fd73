"""Compiles a PRQL query to a database's SQL, by running `compiler.py`."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.lexer import tokens
from headrace.sqltext.tokens import Kind

LONGEST = 256 * 1024
COMPILER = Path(__file__).with_name("compiler.py")
PLACE = re.compile(r"\[ ?:(\d+):(\d+) ?\]")
REMARK = re.compile(r"(?:╰─+|Help:|Hint:|Error:) +(\S.*)")


class PrqlError(ValueError):
    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


def compile_prql(source: str, dialect: Dialect) -> str:
    """It waits for another process, for some tens of milliseconds."""
    answer = ask(source, dialect, parse_only=False)
    sql, strings = answer["sql"], answer["strings"]
    parts, at = [], 0
    for token in tokens(sql, dialect):
        if token.kind is Kind.COMMENT and token.text.startswith("--") and "--" not in source:
            raise PrqlError("prqlc writes two minus signs as a comment. Write one as 0 - x")
        if token.kind is Kind.STRING and token.text[1:-1] in strings:
            parts += [sql[at : token.start], literal(strings[token.text[1:-1]], dialect)]
            at = token.end
    sql = "".join([*parts, sql[at:]])
    if any(word in sql for word in strings):
        raise PrqlError("an s-string has quotes around a { } that gives a string. Remove them")
    return sql


def check_prql(source: str, dialect: Dialect | None, *, parse_only: bool) -> None:
    ask(source, dialect, parse_only=parse_only)


def literal(text: str, dialect: Dialect) -> str:
    if "\0" in text:
        raise PrqlError("a string holds a NUL character, which SQL cannot take")
    if dialect.is_guessed and re.search(r"['\\]|\$\{", text):
        raise PrqlError(
            "a string holds a quote, a backslash or ${, which databases read in different ways, "
            "and this one's dialect is not known. Write it in an s-string, as the database wants it"
        )
    return dialect.quote_text(text)


def ask(source: str, dialect: Dialect | None, *, parse_only: bool) -> dict[str, Any]:
    if len(source) > LONGEST:
        raise PrqlError(f"it has more than {LONGEST:,} characters, which is the limit")
    target = dialect and dialect.prql_target
    request = {"source": source.removeprefix("\ufeff"), "target": target, "parse_only": parse_only}
    request["dialect"] = dialect.name if dialect else ""
    done = subprocess.run(
        [sys.executable, "-I", COMPILER],
        input=json.dumps(request).encode(),
        capture_output=True,
        env={},
        check=False,
    )
    if done.returncode:
        raise PrqlError("prqlc gave up on it. Does a function call itself, or is it nested deeply?")
    answer: dict[str, Any] = json.loads(done.stdout)
    if "error" in answer:
        raise error_of(answer["error"])
    return answer


def error_of(report: str) -> PrqlError:
    """The first of the errors that prqlc has drawn."""
    first = report.partition("─╯")[0]
    remarks = [text for line in first.splitlines() for text in remark_in(line)]
    message = ". ".join(remark.removesuffix(".") for remark in remarks) or first.strip()
    place = PLACE.search(first)
    return PrqlError(message, int(place[1]), int(place[2])) if place else PrqlError(message)


def remark_in(line: str) -> list[str]:
    quotes_the_source = re.match(r"\s*\d+ │", line)
    return [] if quotes_the_source else REMARK.findall(line)
