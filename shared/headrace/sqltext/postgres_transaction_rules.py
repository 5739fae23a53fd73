"""Recognises the Postgres statements that cannot run in a transaction."""

import re
from collections.abc import Sequence

from headrace.sqltext.postgres_lexer import content, tokens
from headrace.sqltext.tokens import Kind, Token

FIRST_WORDS = frozenset(
    {"ABORT", "ALTER", "BEGIN", "CLUSTER", "COMMIT", "CREATE", "DISCARD", "DO", "DROP", "END"}
    | {"PREPARE", "REINDEX", "ROLLBACK", "START", "VACUUM"}
)
"""A statement that opens with any other word is an ordinary one."""

REFUSED_IN_A_BLOCK = re.compile(
    r"""(?: VACUUM
    | (?:CREATE|DROP)\ (?:DATABASE|TABLESPACE|SUBSCRIPTION)
    | (?:CREATE|DROP)\ (?:UNIQUE\ )?INDEX\ CONCURRENTLY
    | REINDEX\ (?:\(\ [^)]*\)\ )?(?:SCHEMA|DATABASE|SYSTEM)
    | REINDEX\ (?:.*\ )?CONCURRENTLY
    | ALTER\ SYSTEM
    | ALTER\ DATABASE\ \S+\ (?:SET\ |WITH\ )?TABLESPACE
    | ALTER\ TABLE\ (?=.*\ DETACH\ PARTITION\ ).*\ CONCURRENTLY
    | ALTER\ SUBSCRIPTION\ \S+\ (?:REFRESH|SET|ADD|DROP)\ PUBLICATION
    | CLUSTER(?:\ VERBOSE|\ \([^)]*\))?$
    | DISCARD\ ALL
    | (?:COMMIT|ROLLBACK)\ PREPARED
    )(?:\ |$)""",
    re.VERBOSE,
)
# Savepoints are left out: they need a transaction, and do not end it.
CONTROL = re.compile(
    r"""(?: BEGIN | START | END | ABORT | PREPARE\ TRANSACTION\ \?
    | (?:COMMIT|ROLLBACK)(?!\ PREPARED|(?:\ WORK|\ TRANSACTION)?\ TO\ )
    )(?:\ |$)""",
    re.VERBOSE,
)
BEFORE_A_STATEMENT = frozenset({";", "BEGIN", "THEN", "ELSE", "LOOP"})


def refused_in_a_block(statement: Sequence[Token]) -> bool:
    if statement[0].keyword == "DO":
        bodies = (token for token in statement if token.kind in (Kind.STRING, Kind.DOLLAR_STRING))
        return any(ends_a_transaction(content(body)) for body in bodies)
    return bool(REFUSED_IN_A_BLOCK.match(outline(statement)))


def controls_a_transaction(statement: Sequence[Token]) -> bool:
    return bool(CONTROL.match(outline(statement[:4])))


def outline(statement: Sequence[Token]) -> str:
    """Its words and signs, with `?` for whatever is quoted."""
    return " ".join(
        token.text if token.kind is Kind.SIGN else token.keyword or "?" for token in statement
    )


def ends_a_transaction(body: str) -> bool:
    previous = ""
    for token in tokens(body):
        if token.keyword in ("COMMIT", "ROLLBACK") and previous in BEFORE_A_STATEMENT:
            return True
        if token.kind is not Kind.COMMENT:
            previous = token.keyword or token.text
    return False
