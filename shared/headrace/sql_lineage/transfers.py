"""The statements that copy rows between a table and a file."""

from headrace.sql_lineage.changes import Changes
from headrace.sql_lineage.functions import file_rows
from headrace.sql_lineage.namespace import located
from headrace.sql_lineage.rows import UNKNOWN_ROWS, Rows
from headrace.sql_lineage.scope import Scope
from headrace.sql_lineage.session import Session
from headrace.sql_lineage.words import NOT_PARSED, Unreadable, Words


def copy(words: Words, session: Session) -> None:
    if query := words.group():
        copy_out(Changes(session).read(query), words, session)
        return
    if words.take("FROM DATABASE"):
        raise Unreadable("a COPY of a whole database")
    name, listed = words.name(), words.group()
    names = [session.namespace.column(each.part()) for each in (listed.items() if listed else ())]
    if words.take("FROM"):
        rows = rows_in(words.string(), session)
        session.write(session.find(name, may_write=True), rows.put_in(names) if names else rows)
    else:
        rows = Changes(session).table(name, Scope()).rows
        chosen = Rows(tuple((each, rows.origins(each)) for each in names), (), rows.sources)
        copy_out(chosen if names else rows, words, session)


def copy_out(rows: Rows, words: Words, session: Session) -> None:
    session.reads |= rows.sources
    words.take("TO")
    if (path := words.string()) is not None:
        session.write(located("file", path), rows)
    elif not words.take("STDOUT"):
        raise Unreadable("a COPY to a program")


def rows_in(path: str | None, session: Session) -> Rows:
    if path is not None:
        return file_rows(path).unknown()
    session.doubt("rows that come from no file", may_write=False)
    return UNKNOWN_ROWS


def load(words: Words, session: Session) -> None:
    if not words.take("DATA", "XML"):
        return  # an extension
    path = words.string() if words.seek("INFILE", "INPATH") else None
    if not words.seek("INTO TABLE"):
        raise Unreadable(NOT_PARSED)
    session.write(session.find(words.name(), may_write=True), rows_in(path, session))


def bulk_insert(words: Words, session: Session) -> None:
    words.take("INSERT")
    table = session.find(words.name(), may_write=True)
    session.write(table, rows_in(words.string() if words.take("FROM") else None, session))
