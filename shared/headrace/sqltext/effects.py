"""May a statement change something that lasts? In doubt, it may."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, pairwise

from headrace.sqltext import cutting, postgres
from headrace.sqltext.dialects import Dialect
from headrace.sqltext.statements import Statement
from headrace.sqltext.tokens import Kind

FIRST_WORD = re.compile(r"[\s(]*+([A-Za-z]++)")
# Whatever follows, doing it twice does no harm.
HARMLESS = re.compile(
    r"""(?: SHOW | USE | RESET | PRAGMA | VACUUM | (?:FORCE\s+)?CHECKPOINT | REINDEX | OPTIMIZE
    | ATTACH\s+(?:DATABASE\s+|IF\s+NOT\s+EXISTS\s+)?' | DETACH\s+(?:DATABASE\s+)?\w+\s*$
    | INSTALL\s+\w+\s*$ | LOAD\s+\w+\s*$ | LOCK | UNLOCK | SAVEPOINT | RELEASE | ROLLBACK | ABORT
    | (?:BEGIN|START|COMMIT|END)
      (?:\s*$|\s+(?:TRAN\w*|WORK|ISOLATION|READ|AND|DEFERRED|IMMEDIATE|EXCLUSIVE))
    | CREATE\s+(?:OR\s+REPLACE\s+)?TEMP(?:ORARY)? | DROP\s+TEMPORARY
    )(?:\b|(?<=')|$)""",
    re.VERBOSE | re.IGNORECASE,
)
READING = frozenset(
    {"SELECT", "WITH", "TABLE", "VALUES", "FROM", "PIVOT", "UNPIVOT", "SUMMARIZE", "SET"}
    | {"EXPLAIN", "ANALYZE", "DESCRIBE", "DESC"}
)
"""These write only through a word or a function within them."""
WRITING = frozenset(
    {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "INTO", "TRUNCATE"}
    | {"CREATE", "ALTER", "DROP", "EXEC", "EXECUTE", "GRANT", "REVOKE"}
)
CALLING = frozenset({"CALL", "DO", "EXEC", "EXECUTE", "BEGIN", "DECLARE"})


def first_word(statement: Statement) -> str:
    match = FIRST_WORD.match(statement.text)
    return match[1].upper() if match else ""


def may_write(statement: Statement, dialect: Dialect, functions: Collection[str] = ()) -> bool:
    """`functions` are the upper-case names of those that may."""
    is_batch = dialect.name == "sqlserver"  # which holds any number of statements
    if not is_batch and HARMLESS.match(statement.text):
        return False
    if first_word(statement) not in READING:
        return True
    previous = ""
    for word, following in pairwise(chain(words_of(statement, dialect), [""])):
        if following == "(":
            if word in functions or word in CALLING:
                return True
        elif word in WRITING and previous not in ("FOR", "KEY", ".") and following != "@":
            return True
        previous = word
    return False


def may_call_a_function(statement: Statement) -> bool:
    return first_word(statement) in READING and "(" in statement.text


def runs_a_procedure(statement: Statement, dialect: Dialect) -> bool:
    """Such a statement may commit some of its work, and then fail."""
    is_call = first_word(statement) in CALLING and not HARMLESS.match(statement.text)
    return is_call or dialect.name == "sqlserver"


def words_of(statement: Statement, dialect: Dialect) -> Iterator[str]:
    is_postgres = dialect.name == "postgres"
    for token in (
        postgres.tokens(statement.text) if is_postgres else cutting.code(statement.text, dialect)
    ):
        if token.kind is Kind.QUOTED_NAME:
            yield token.text[1:-1].upper()
        elif token.kind is not Kind.COMMENT:
            yield cutting.word_of(token)
