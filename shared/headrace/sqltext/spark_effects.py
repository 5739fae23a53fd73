"""Which statements of a Spark script would add their rows twice, if the script ran twice?"""

import re
from itertools import pairwise

from headrace.sqltext.dialects import Dialect
from headrace.sqltext.effects import first_word, words_of
from headrace.sqltext.statements import Statement

NAME = r"([\w.`]+)"
EMPTIES = re.compile(
    rf"""(?: DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)? | CREATE\s+OR\s+REPLACE\s+TABLE\s+
    | TRUNCATE\s+TABLE\s+(?=[\w.`]+\s*$) ) {NAME}""",
    re.VERBOSE | re.IGNORECASE,
)
INSERTS = re.compile(rf"INSERT\s+INTO\s+(?:TABLE\s+)?{NAME}", re.IGNORECASE)
ADDING = {("INSERT", "INTO"), ("INSERT", "TABLE"), ("MERGE", "INTO"), ("EXECUTE", "IMMEDIATE")}
REPLACING = {("REPLACE", "WHERE"), ("OVERWRITE", "INTO")}
OF_SEVERAL_STEPS = ("BEGIN", "CALL", "FROM")


def adding(statements: list[Statement], dialect: Dialect) -> dict[int, bool]:
    """By their numbers, each with whether it leaves nothing when it fails."""
    found, emptied = {}, set[str]()
    # Spark commits a JDBC table's rows part by part.
    may_use_jdbc = any("jdbc" in each.text.lower() for each in statements)
    for number, statement in enumerate(statements, 1):
        text, first = statement.text, first_word(statement)
        if first == "USE":
            emptied.clear()
        elif table := EMPTIES.match(text):
            emptied.add(table[1].lower())
        elif (table := INSERTS.match(text)) and table[1].lower() in emptied:
            continue
        elif adds(statement, dialect):
            found[number] = not may_use_jdbc and first not in OF_SEVERAL_STEPS
    return found


def adds(statement: Statement, dialect: Dialect) -> bool:
    first, pairs = first_word(statement), set(pairwise(words_of(statement.text, dialect)))
    if first == "EXPLAIN" or (first in ("INSERT", "LOAD") and pairs & REPLACING):
        return False
    return first in ("LOAD", "UPDATE", "CALL") or bool(pairs & ADDING)
