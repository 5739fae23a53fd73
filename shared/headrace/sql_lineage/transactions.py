"""Finds the statements that a ROLLBACK of the script's own undoes."""

from collections.abc import Sequence

from headrace.sql_lineage.batches import TEMPORARY
from headrace.sql_lineage.words import Words, keywords
from headrace.sqltext.dialect import Dialect

CALLS = frozenset({"CALL", "DO", "EXEC", "EXECUTE"})
BEGINNINGS = ("WORK", "TRANSACTION", "ISOLATION", "READ", "DEFERRED", "IMMEDIATE", "EXCLUSIVE", "")
BRANCHES = keywords("IF ELSE WHILE BEGIN END GOTO RETURN SAVE")
UNDOABLE = keywords("INSERT UPDATE DELETE MERGE WITH SELECT TRUNCATE BULK CREATE ALTER DROP")


def undone(statements: Sequence[tuple[Words, bool]], dialect: Dialect) -> set[int]:
    """By their positions. Each comes with whether it commits the open transaction."""
    found: set[int] = set()
    is_open = dialect.implicit_begin
    pending: list[int] = []
    savepoints: dict[str, int] = {}
    for at, (words, commits) in enumerate(statements):
        first, second, *_ = [*words.words[:2], "", ""]
        if first == "SAVEPOINT":
            savepoints[words.tokens[-1].text.upper()] = at
        elif first == "ROLLBACK" and "TO" in words.words:
            while pending and pending[-1] > savepoints.get(words.tokens[-1].text.upper(), at):
                found.add(pending.pop())
        elif commits or first in ("COMMIT", "END", "ROLLBACK", "ABORT"):
            found.update(pending if is_open and first in ("ROLLBACK", "ABORT") else ())
            is_open, pending = dialect.implicit_begin or words.words[1:3] == ["AND", "CHAIN"], []
        elif first in ("BEGIN", "START") and second in BEGINNINGS:
            is_open, pending = True, pending if is_open else []
        elif first not in CALLS:  # a procedure may commit
            pending.append(at)
    return found


def undone_in_batches(statements: Sequence[Words]) -> set[int]:
    """In T-SQL. A ROLLBACK in a branch is for an error, after which nothing is recorded."""
    found: set[int] = set()
    pending: list[int] | None = None
    for at, words in enumerate(statements):
        if words.copy().take("BEGIN TRAN", "BEGIN TRANSACTION"):
            pending = pending or []
        elif words.next in ("COMMIT", "ROLLBACK") or words.next in BRANCHES:
            found.update(pending or () if words.next == "ROLLBACK" else ())
            pending = None
        elif pending is not None and words.next in UNDOABLE:
            # Variables keep their values, also those that are tables.
            before = words.copy()
            head = words.words[: before.at] if before.seek("FROM", "VALUES") else words.words
            sets_one = words.next == "SELECT" and "@" in head
            if not (sets_one or f"{TEMPORARY}at_" in " ".join(head).lower()):
                pending.append(at)
    return found
