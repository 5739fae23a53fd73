"""Tells whether a statement may make a lasting change. In doubt, it may."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, pairwise

from headrace.sqltext import postgres_lexer, separators
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.statements import Statement
from headrace.sqltext.tokens import Kind

FIRST_WORD = re.compile(r"[\s(]*+([A-Za-z]++)")
# Whatever follows, doing it twice does no harm.
HARMLESS = re.compile(
    r"""(?: SHOW | USE | RESET | PRAGMA | VACUUM | (?:FORCE\s+)?CHECKPOINT | REINDEX | OPTIMIZE
    | ATTACH\s+(?:DATABASE\s+|IF\s+NOT\s+EXISTS\s+)?' | DETACH\s+(?:DATABASE\s+)?\w+\s*$
    | INSTALL\s+\w+\s*$ | LOAD\s+\w+\s*$ | EXPORT\s+DATABASE | LOCK | UNLOCK | DROP\s+TEMPORARY
    | SAVEPOINT | RELEASE | ROLLBACK | ABORT | (?:BEGIN|START|COMMIT|END)
      (?:\s*$|\s+(?:TRAN\w*|WORK|ISOLATION|READ|AND|DEFERRED|IMMEDIATE|EXCLUSIVE))
    )(?:\b|(?<=')|$)""",
    re.VERBOSE | re.IGNORECASE,
)
MAKES_TEMPORARY = re.compile(
    r"CREATE\s+(?:OR\s+REPLACE\s+)?TEMP(?:ORARY)?\s+"
    r"(?:TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?(\w+)(?![\w.$]))?",
    re.IGNORECASE,
)
# Only forms that can change no second table.
CHANGES_ONE_TABLE = re.compile(
    r"""INSERT\s+INTO\s+(\w+)(?![\w.$]) | UPDATE\s+(\w+)\s+SET\b
    | DELETE\s+FROM\s+(\w+)(?:\s+WHERE\b|$) | DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?(\w+)$
    | CREATE\s+(?:UNIQUE\s+)?INDEX\s+(?:\w+\s+)?ON\s+(\w+)(?![\w.$])""",
    re.VERBOSE | re.IGNORECASE,
)
READING = frozenset(
    {"SELECT", "WITH", "TABLE", "VALUES", "FROM", "PIVOT", "UNPIVOT", "SUMMARIZE", "SET"}
    | {"EXPLAIN", "ANALYZE", "DESCRIBE", "DESC"}
)
"""These write only through a word or a function within them."""
WRITING = frozenset(
    {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "INTO", "TRUNCATE"}
    | {"CREATE", "ALTER", "DROP", "EXEC", "EXECUTE", "CALL", "GRANT", "REVOKE"}
)
CALLING = frozenset({"CALL", "DO", "EXEC", "EXECUTE", "BEGIN", "DECLARE"})


class Effects:
    """Follows a script, to know its temporary tables."""

    def __init__(self, functions: Collection[str] = ()) -> None:
        self._functions = functions
        """In upper case, those that may write."""
        self._temporary: set[str] = set()
        self.has_made_temporary = False

    def may_write(self, statement: Statement, dialect: Dialect) -> bool:
        """Of the script's next statement."""
        text, first = statement.text, first_word(statement)
        if first in ("USE", "ROLLBACK", "ABORT", "DISCARD"):  # a name may now mean another table
            self._temporary.clear()
        if not dialect.has_batches and HARMLESS.match(text):  # a batch may go on
            return False
        if made := MAKES_TEMPORARY.match(text):
            self.has_made_temporary = True
            self._temporary.add((made[1] or "").upper())
            return self._writes_within(text[made.end() :], dialect, first)
        changed = CHANGES_ONE_TABLE.match(text)
        if changed and (table := changed[changed.lastindex or 0].upper()) in self._temporary:
            if first == "DROP":
                self._temporary.remove(table)
            return self._writes_within(text[changed.end() :], dialect, first)
        return first not in READING or self._writes_within(text, dialect, first)

    def _writes_within(self, sql: str, dialect: Dialect, first: str) -> bool:
        # MariaDB's SET STATEMENT … FOR is followed by a statement, and not by a kind of lock.
        excused = ("KEY", "COMMIT", "DO", ".", *(() if first == "SET" else ("FOR",)))
        previous = ""
        for word, following in pairwise(chain(words_of(sql, dialect), [""])):
            if following == "(":
                if word in self._functions or word in ("EXEC", "EXECUTE"):
                    return True
            elif word in WRITING and previous not in excused and following != "@":
                return True
            previous = word
        return False


def first_word(statement: Statement) -> str:
    match = FIRST_WORD.match(statement.text)
    return match[1].upper() if match else ""


def may_hide_a_function(statements: list[Statement]) -> bool:
    """Whether one that seems to change nothing may call a function."""
    return any(
        MAKES_TEMPORARY.match(each.text) or ("(" in each.text and first_word(each) in READING)
        for each in statements
    )


def runs_a_procedure(statement: Statement, dialect: Dialect) -> bool:
    """Such a statement may commit some of its work, and then fail."""
    is_call = first_word(statement) in CALLING and not HARMLESS.match(statement.text)
    return is_call or dialect.has_batches


def words_of(sql: str, dialect: Dialect) -> Iterator[str]:
    for token in (
        postgres_lexer.tokens(sql) if dialect.postgres_syntax else separators.code(sql, dialect)
    ):
        if token.kind is Kind.QUOTED_NAME:
            yield token.text[1:-1].upper()
        elif token.kind is not Kind.COMMENT:
            yield separators.word_of(token)
