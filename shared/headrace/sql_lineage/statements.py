"""Goes through a script, and hands each statement to what reads its kind."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from headrace.sql_lineage import ddl, transfers
from headrace.sql_lineage.batches import TEMPORARY, statements_of
from headrace.sql_lineage.changes import Changes
from headrace.sql_lineage.creation import QUERIES
from headrace.sql_lineage.limits import MOST_TOKENS, shortened
from headrace.sql_lineage.model import Dataset, Lineage
from headrace.sql_lineage.namespace import Namespace, located
from headrace.sql_lineage.plain_forms import certain_target, plain_change
from headrace.sql_lineage.rows import UNKNOWN_ROWS
from headrace.sql_lineage.session import Known, Session
from headrace.sql_lineage.transactions import BEGINNINGS, CALLS, undone, undone_in_batches
from headrace.sql_lineage.words import NOT_PARSED, Unreadable, Words, keywords
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.statements import split
from headrace.sqltext.table_names import parts_of

CHANGES = frozenset({"INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE"})
HARMLESS = keywords(
    "SHOW DESC DESCRIBE PRAGMA VACUUM ANALYZE ANALYSE CHECKPOINT FORCE REINDEX CLUSTER OPTIMIZE "
    "GRANT REVOKE DENY COMMENT LOCK UNLOCK START COMMIT END SAVEPOINT SAVE RELEASE INSTALL "
    "DETACH PREPARE DEALLOCATE LISTEN UNLISTEN NOTIFY FLUSH CHECK UNCACHE CLEAR MSCK ADD ELSE "
    "PRINT THROW RAISERROR RETURN WAITFOR BREAK CONTINUE OPEN CLOSE FETCH ROLLBACK ABORT"
)


def read_script(sql: str, namespace: Namespace, known: Known) -> Lineage:
    """Only its end tells which tables were staging, so a script that has some is read twice."""
    text, is_whole = shortened(sql.removeprefix("\ufeff"), namespace.dialect)
    found = list(statements(text, namespace.dialect))
    cut = None if is_whole or not found else found.pop()

    def follow(passing: Collection[tuple[int, Dataset]]) -> Session:
        session = Session(namespace, known, passing)
        for session.position, session.line, words in found:
            try:
                read_statement(words.copy(), session)
            except Unreadable as error:
                session.doubt(str(error), may_write=True)
            except Exception:  # sqlglot raises many kinds, and gives odd trees for odd text
                session.doubt(NOT_PARSED, may_write=True)
        return session

    session = follow(())
    if any(not session.is_passing(table) for _, table in session.left):
        session = follow(session.left)
    if not is_whole:
        session.position, session.line, words = cut or (0, 1, Words([]))
        with suppress(Unreadable):
            write_unread(words, session)
        session.doubt(
            f"the rest of a script of over {MOST_TOKENS:,} words and signs", may_write=True
        )
    return session.lineage()


def statements(sql: str, dialect: Dialect) -> Iterator[tuple[int, int, Words]]:
    """Each with its position and its line."""
    pieces = split(sql, dialect)
    if dialect.has_batches:
        within = [
            (position, batch.line + lines, words)
            for position, batch in enumerate(pieces)
            if not position or batch != pieces[position - 1]  # GO can repeat one
            for words, lines in statements_of(batch.text, dialect)
        ]
        left_out = undone_in_batches([words for _, _, words in within])
        yield from (each for at, each in enumerate(within) if at not in left_out)
        return
    found = [(Words.of(each.text, dialect), each.outside_transaction) for each in pieces]
    left_out = undone(found, dialect)
    for position, (words, _) in enumerate(found):
        if position not in left_out:
            yield position, pieces[position].line, words


def read_statement(words: Words, session: Session) -> None:
    first = words.next
    variables = [name for sign, name in pairwise(words.words) if sign == "@"]
    session.in_variables = frozenset().union(
        *(session.variables.get(each, ()) for each in variables)
    )
    if first in QUERIES or first == "SUMMARIZE":
        query(words, session)
    elif first in CHANGES:
        change(words, session)
    elif first in READERS:
        words.take(first)
        READERS[first](words, session)
    elif first in CALLS:
        raise Unreadable(f"{first}, which may read or write any table")
    elif first and first not in HARMLESS:
        raise Unreadable(NOT_PARSED)


def change(words: Words, session: Session) -> None:
    if words.take("UPDATE STATISTICS"):
        return
    words, into = plain_change(words, session)
    try:
        rows = Changes(session).read(words.copy())
    except Unreadable:
        write_unread(words, session)
        raise
    if into:
        session.write(session.find(into, may_write=True), rows.unknown(), is_counted=False)
    elif rows.columns or rows.others:
        session.result = rows


def write_unread(words: Words, session: Session) -> None:
    if name := certain_target(words, session):
        session.write(session.find(name, may_write=True), UNKNOWN_ROWS)


def query(words: Words, session: Session) -> None:
    path = None
    if words.seek("INTO OUTFILE", "INTO DUMPFILE"):
        start, path = words.at - 2, words.string()
        words = words.without(start, words.at - 1 if words.seek("FROM") else len(words.tokens))
    rows = Changes(session).read(words)
    session.reads |= rows.sources
    if path is not None:
        session.write(located("file", path), rows)
    elif not assign(words, rows.sources, session) and (rows.columns or rows.others):
        session.result = rows.also_from(session.in_variables)


def assign(statement: Words, sources: frozenset[Dataset], session: Session) -> bool:
    """Notes the variables that it sets, and returns whether there are any."""
    words = ["", *statement.words, "", ""]
    names = [
        words[at + 1]
        for at, word in enumerate(words)
        if word == "@"
        and (
            words[at - 1] in ("INTO", "DECLARE")
            or (words[at - 1] in ("SET", "SELECT", ",") and words[at + 2] in "=:")
        )
    ]
    session.variables |= dict.fromkeys(names, sources | session.in_variables)
    return bool(names)


def subqueries(words: Words, session: Session) -> None:
    """Those of a condition, or of a variable's value."""
    sources: frozenset[Dataset] = frozenset()
    while words.next:
        if words.next == "SELECT" or words.words[words.at : words.at + 2] in (
            ["(", "SELECT"],
            ["(", "WITH"],
        ):
            inner = words.group()
            sources |= Changes(session).read(inner or words).sources
            words.at = words.at if inner else len(words.words)
        else:
            words.at += 1
    session.reads |= sources
    assign(words, sources, session)


def set_(words: Words, session: Session) -> None:
    words.take("SESSION", "LOCAL")
    if words.take("SEARCH_PATH", "SCHEMA"):
        words.take("TO", "=")
        names = ",".join(each.string() or each.text for each in words.items())
        schemas = (
            session.start.schemas
            if words.next == "DEFAULT"
            else session.namespace.schema_list(names)
        )
        session.namespace = replace(session.namespace, schemas=schemas)
    elif words.take("CATALOG"):
        database = words.string() or session.namespace.folded(words.part())
        session.namespace = replace(session.start, current_database=database)
    elif words.take("STATEMENT") and words.seek("FOR"):
        read_statement(words.copy(), session)
    elif words.next == "@" and not session.dialect.has_batches:
        rows = Changes(session).read(Words.of(f"SELECT {words.text}", session.dialect))
        session.reads |= rows.sources
        assign(words, rows.sources, session)
    else:
        subqueries(words, session)


def reset(words: Words, session: Session) -> None:
    if words.take("SEARCH_PATH", "SCHEMA", "ALL"):
        session.namespace = session.start


def use(words: Words, session: Session) -> None:
    namespace, dialect = session.namespace, session.dialect
    kind = words.take("CATALOG", "DATABASE", "SCHEMA", "NAMESPACE") if len(words.rest) > 1 else ""
    *above, name = map(namespace.folded, words.name())
    is_database = (
        dialect.has_batches
        or name in session.attached
        or (dialect.in_file and name == namespace.database)
    )
    if not above and (kind == "CATALOG" or is_database):
        session.namespace = replace(
            namespace, schemas=(dialect.default_schema,), current_database=name
        )
    else:
        database = above[0] if above else namespace.current_database
        session.namespace = replace(namespace, schemas=(name,), current_database=database)


def attach(words: Words, session: Session) -> None:
    if words.seek("AS"):
        session.attached.add(session.namespace.folded(words.part()))
    elif words.seek("?"):
        words.at -= 1
        file = (words.string() or "").rpartition("/")[2]
        session.attached.add(file.partition(".")[0].lower())


def begin(words: Words, session: Session) -> None:
    if not session.dialect.has_batches and words.next not in BEGINNINGS:
        raise Unreadable("a block, which may read or write any table")


def declare(words: Words, session: Session) -> None:
    if words.next.lower().startswith(TEMPORARY):
        name = words.part().name
        words.take("AS TABLE", "TABLE")
        ddl.create(Words.of(f"TABLE {name} {words.text}", session.dialect), session)
    elif session.dialect.separator == "/":
        raise Unreadable("a block, which may read or write any table")
    else:
        subqueries(words, session)


def condition(words: Words, session: Session) -> None:
    if not session.dialect.has_batches:
        raise Unreadable("a block, which may read or write any table")
    subqueries(words, session)


def explain(words: Words, session: Session) -> None:
    options = words.group()
    if words.take("ANALYZE", "ANALYSE") or (options and "ANALYZE" in options.words):
        words.take("VERBOSE")
        read_statement(words.copy(), session)


def execute(words: Words, session: Session) -> None:
    if words.take("SP_RENAME", "SYS . SP_RENAME"):
        names = [each.string() for each in words.items()]
        if names[0] and names[1] and (names[2:] or ["OBJECT"])[0] in ("OBJECT", "object"):
            old = parts_of(names[0])
            if len(old) < 3:
                ddl.rename_to(session.find(old), [old[-1]._replace(name=names[1])], session)
                return
    raise Unreadable("EXECUTE, which may read or write any table")


def cache(words: Words, session: Session) -> None:
    words.take("LAZY")
    if words.copy().seek("SELECT"):
        ddl.create(Words.of(f"TEMPORARY {words.text}", session.dialect), session)


READERS: dict[str, Callable[[Words, Session], None]] = {
    "ALTER": ddl.alter,
    "ATTACH": attach,
    "BEGIN": begin,
    "BULK": transfers.bulk_insert,
    "CACHE": cache,
    "COPY": transfers.copy,
    "CREATE": ddl.create,
    "DECLARE": declare,
    "DROP": ddl.drop,
    "EXCHANGE": ddl.exchange,
    "EXEC": execute,
    "EXECUTE": execute,
    "EXPLAIN": explain,
    "IF": condition,
    "LOAD": transfers.load,
    "REFRESH": ddl.refresh,
    "RENAME": ddl.rename,
    "RESET": reset,
    "SET": set_,
    "TRUNCATE": ddl.truncate,
    "USE": use,
    "WHILE": condition,
}
"""Each is given what follows its word."""
