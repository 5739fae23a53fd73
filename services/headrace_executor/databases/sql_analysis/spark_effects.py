"""Finds the statements of a Spark script that would add their rows again in a retry."""

import re
from itertools import pairwise

from headrace.sqltext.dialect import Dialect
from headrace.sqltext.statements import Statement
from headrace_executor.databases.sql_analysis.effects import first_word, words_of

FLAGS = re.VERBOSE | re.IGNORECASE
PART = r"(?:\w++|`[^`]++`)"
NAME = rf"(?!IDENTIFIER\s*\(|TABLE\b|IF\b)({PART}(?:\s*\.\s*{PART})*)"
EMPTIES = re.compile(
    rf"""(?: DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)? | CREATE\s+OR\s+REPLACE\s+TABLE\s+
    | TRUNCATE\s+TABLE\s+(?=[^(]*$) ) {NAME}""",
    FLAGS,
)
INSERTS = re.compile(rf"INSERT\s+INTO\s+(?:TABLE\s+)?{NAME}", FLAGS)
OVERWRITES = re.compile(rf"\bINSERT\s+OVERWRITE\s+(?:TABLE\s+)?{NAME}", FLAGS)
READS = re.compile(rf"\b(?:FROM|JOIN)\s+{NAME}", FLAGS)
DEFINES = re.compile(rf"\b(?:TABLE|VIEW|RENAME\s+TO)\s+(?:IF\s+NOT\s+EXISTS\s+)?{NAME}", FLAGS)
# DROP TABLE leaves such a table's rows where they are.
HAS_OLD_ROWS = re.compile(r"""\bLOCATION\s*['"] | \bOPTIONS\s*\( | \bRENAME\s+TO\b""", FLAGS)
MOVES = re.compile(r"USE\b | SET\s+CATALOG\b", FLAGS)
ADDING = {("INSERT", "INTO"), ("INSERT", "TABLE"), ("MERGE", "INTO"), ("EXECUTE", "IMMEDIATE")}
ADDING |= {("EVOLUTION", "INTO")}
REPLACING = {("REPLACE", "WHERE"), ("OVERWRITE", "INTO")}
CHANGING = {"LOAD", "UPDATE", "CALL"}
ELSEWHERE = re.compile(
    r"jdbc | ^(?:USE|SET\s+CATALOG)\b | INTO\s+(?:TABLE\s+)?(?!spark_catalog\.)[\w`]+\.[\w`]+\.",
    re.VERBOSE | re.IGNORECASE,
)
OF_SEVERAL_STEPS = ("BEGIN", "CALL", "FROM")


def adding(statements: list[Statement], dialect: Dialect) -> dict[int, bool]:
    """By their numbers, each with whether it leaves nothing when it fails."""
    found, emptied = {}, set[str]()
    # Spark commits a JDBC table's rows part by part, and any catalog but its own may hold one.
    may_use_jdbc = any(ELSEWHERE.search(each.text) for each in statements)
    for number, statement in enumerate(statements, 1):
        text, first = statement.text, first_word(statement)
        if MOVES.match(text):
            emptied.clear()
        elif table := EMPTIES.match(text):
            emptied.add(table[1].lower())
        elif first in ("CREATE", "ALTER") and HAS_OLD_ROWS.search(text):
            emptied -= tables_in(text, DEFINES)
        elif (table := INSERTS.match(text)) and table[1].lower() in emptied:
            continue
        elif adds(statement, dialect):
            found[number] = not may_use_jdbc and first not in OF_SEVERAL_STEPS
    return found


def adds(statement: Statement, dialect: Dialect) -> bool:
    text, first = statement.text, first_word(statement)
    words = list(words_of(text, dialect))
    pairs = set(pairwise(words))
    if first == "EXPLAIN" or (first in ("INSERT", "LOAD") and pairs & REPLACING):
        return False
    is_within = first == "BEGIN" or (first == "WITH" and "SET" in words)
    changes = CHANGING.intersection(words if is_within else [first])
    return bool(changes or pairs & ADDING or tables_in(text, OVERWRITES) & tables_in(text, READS))


def tables_in(text: str, pattern: re.Pattern[str]) -> set[str]:
    return {name.lower() for name in pattern.findall(text)}
