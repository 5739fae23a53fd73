"""The statements that make, alter, rename, empty and drop tables and views."""

from dataclasses import replace

from headrace.sql_lineage.changes import Changes
from headrace.sql_lineage.creation import CONSTRAINTS, INDEXES, Creation, creation_of, object_kind
from headrace.sql_lineage.functions import file_rows
from headrace.sql_lineage.model import Dataset
from headrace.sql_lineage.rows import UNKNOWN_ROWS, Rows
from headrace.sql_lineage.session import TEMPORARY_SCHEMA, Session
from headrace.sql_lineage.words import NOT_PARSED, STRINGS, Unreadable, Words
from headrace.sqltext.table_names import Part

ELSEWHERE = frozenset({"LOCATION", "OPTIONS", "SERVER", "CLONE", "EXECUTE"})
PARTITIONS = frozenset({"PARTITION", "PARTITIONS", "SUBPARTITION", "PART", "SWITCH"})


def create(words: Words, session: Session) -> None:
    made = creation_of(words)
    if not made.kind:
        raise Unreadable(NOT_PARSED)
    if made.kind in ("FUNCTION", "MACRO"):
        words.take("IF NOT EXISTS")
        session.functions.add(words.name()[-1].name.lower())
    if not made.name:
        return
    table = session.new_name(made.name, is_temporary=made.is_temporary)
    if made.query is None:
        create_empty(made, table, session)
        return
    if "RECURSIVE" in made.modifiers:
        create(with_cte(words, made, session), session)
        return
    fill_new(made, made.query, table, words, session)


def fill_new(made: Creation, query: Words, table: Dataset, words: Words, session: Session) -> None:
    try:
        rows = Changes(session).read(query)
    except Unreadable as error:
        session.doubt(str(error), may_write=made.kind == "TABLE")
        rows = UNKNOWN_ROWS
    names = [session.namespace.column(each) for each in made.columns or ()]
    if made.kind == "VIEW" or not session.dialect.fills_by_name:
        rows = rows.renamed(names)
    elif names and not rows.others and set(rows.names) == set(names):
        rows = replace(rows, columns=tuple((name, rows.origins(name)) for name in names))
    elif names:
        rows = replace(rows, others=(None,))
    if made.kind == "VIEW":
        create_view(made, table, rows, Words(words.tokens), session)
    elif made.has_data:
        session.create_as(table, rows, if_missing=made.if_missing)
    else:
        session.create(table, None if rows.others else rows.names, if_missing=made.if_missing)


def with_cte(words: Words, view: Creation, session: Session) -> Words:
    """CREATE RECURSIVE VIEW, as the plain view that it is short for."""
    assert view.query
    namespace, quote = session.namespace, session.dialect.quote_name
    name = quote(namespace.folded(view.name[-1]))
    columns = ", ".join(quote(namespace.column(each)) for each in view.columns or ())
    head = words.tokens[: words.tokens.index(view.query.tokens[0])]
    start = Words([each for each in head if each.keyword != "RECURSIVE"]).text
    query = f"WITH RECURSIVE {name} ({columns}) AS ({view.query.text}) SELECT * FROM {name}"
    plain = Words.of(f"{start} {query}", session.dialect)
    plain.take("CREATE")
    return plain


def create_view(made: Creation, view: Dataset, rows: Rows, whole: Words, session: Session) -> None:
    if made.options.seek("TO"):  # ClickHouse's fills another table
        session.write(session.find(made.options.name(), may_write=True), rows, is_counted=False)
        return
    reads = set(session.reads)
    session.create_as(view, rows, if_missing=made.if_missing)
    if session.is_passing(view):
        session.reads = reads
    held = session.touch(view)
    if "MATERIALIZED" not in made.modifiers:
        held.statements.clear()
    # The definition is kept, so it loses any string that could be a secret.
    paths = {each.name for each in rows.sources if each.kind == "file"}
    texts = [
        "'1'" if each.kind in STRINGS and each.text[1:-1] not in paths else each.text
        for each in whole.tokens
    ]
    is_temporary = session.is_passing(view)
    held.view = whole.text if is_temporary else whole.text_with(texts), session.namespace


def create_empty(made: Creation, table: Dataset, session: Session) -> None:
    options, layout = made.options, None
    if made.like:
        layout = (
            session.layout(session.find(made.like, may_lack=True))
            if made.columns is not None
            else None
        )
    elif made.columns and not {"INHERITS", "PARTITIONED"}.intersection(options.words):
        layout = [session.namespace.column(each) for each in made.columns]
    session.create(table, layout and list(layout), if_missing=made.if_missing)
    if ELSEWHERE.intersection(options.words) or made.is_external or made.kind == "VIEW":
        if path := path_among(options):
            session.write(table, file_rows(path), is_counted=False)
        else:
            session.doubt("a table whose rows come from elsewhere", may_write=False)
            session.write(table, UNKNOWN_ROWS, is_counted=False)


def path_among(options: Words) -> str | None:
    if options.seek("LOCATION"):
        return options.string()
    listed = options.group() if options.seek("OPTIONS") else None
    for item in listed.items() if listed else ():
        if item.take("PATH") or item.string() == "path":
            item.take("=")
            return item.string()
    return None


def drop(words: Words, session: Session) -> None:
    kind, modifiers = object_kind(words)
    if not kind:
        raise Unreadable(NOT_PARSED)
    words.take("IF EXISTS")
    if kind in ("TABLE", "VIEW"):
        for item in words.items():
            name = item.name()
            temporary = session.new_name(name, is_temporary=True)
            session.drop(
                temporary if "TEMPORARY" in modifiers else session.find(name, may_lack=True)
            )
    elif kind == "SCHEMA" or (kind == "DATABASE" and session.dialect.schema_is == "database"):
        for item in words.items():
            every = session.new_name([*item.name(), Part("*", True)])
            for table in [each for each in session.tables if each._replace(name="*") == every]:
                session.drop(table)
            session.dropped.add(every._replace(is_pattern=True))
    elif kind == "DATABASE":
        raise Unreadable("DROP DATABASE")


def truncate(words: Words, session: Session) -> None:
    if words.take("DATABASE", "ALL TABLES", "TABLES"):
        raise Unreadable("a TRUNCATE of many tables")
    words.take("TABLE", "TEMPORARY TABLE")
    words.take("IF EXISTS")
    for item in words.items():
        item.take("ONLY")
        table = session.find(item.name(), may_write=True)
        if not PARTITIONS.intersection(item.rest):
            session.empty(table)
        session.write(table, Rows(), is_counted=False)
        if "CASCADE" in item.rest:
            session.doubt("TRUNCATE with CASCADE, which may empty other tables", may_write=True)


def rename(words: Words, session: Session) -> None:
    if words.take("USER"):
        return
    words.take("TABLES", "TABLE")
    for item in words.items():
        old = session.find(item.name(), may_write=True)
        if not item.take("TO"):
            raise Unreadable(NOT_PARSED)
        rename_to(old, item.name(), session)


def rename_to(old: Dataset, name: list[Part], session: Session) -> None:
    new = session.new_name(name)
    if len(name) == 1 and (
        session.dialect.schema_is != "database" or old.schema == TEMPORARY_SCHEMA
    ):
        new = old._replace(name=new.name, is_pattern=new.is_pattern or "*" in old.schema)
    session.rename((old, new))


def exchange(words: Words, session: Session) -> None:
    words.take("TABLES")
    one = session.find(words.name(), may_write=True)
    words.take("AND")
    other = session.find(words.name(), may_write=True)
    session.rename((one, other), (other, one))


def refresh(words: Words, session: Session) -> None:
    if not words.take("MATERIALIZED VIEW"):
        return  # Spark's only forgets what it has cached
    words.take("CONCURRENTLY")
    view = session.find(words.name(), may_write=True)
    rows = Changes(session).view_rows(view, materialized=True)
    if rows is None:
        session.wanted.add(view)
        session.doubt(f"the view {view.name}, whose query is not known", may_write=False)
    session.write(view, rows or UNKNOWN_ROWS, is_counted=False)


def alter(words: Words, session: Session) -> None:
    start = words.at
    if words.take("SESSION"):
        if words.seek("CURRENT_SCHEMA ="):
            session.namespace = replace(
                session.namespace, schemas=(session.namespace.folded(words.part()),)
            )
        return
    kind, _ = object_kind(words)
    if kind not in ("TABLE", "VIEW"):
        if kind in ("SCHEMA", "DATABASE") and words.seek("RENAME", "TRANSFER"):
            raise Unreadable("a change of a schema, which moves its tables")
        return
    words.take("IF EXISTS")
    words.take("ONLY")
    name = words.name()
    if kind == "VIEW" and words.next in ("AS", "("):
        words.at = start
        create(words, session)
        return
    if words.take("ON CLUSTER"):
        words.at += 1
    if words.next in ("UPDATE", "DELETE"):  # ClickHouse's mutations
        text = ".".join(session.dialect.quote_name(part.name) for part in name)
        head = (
            f"UPDATE {text} SET"
            if words.take("UPDATE", "DELETE") == "UPDATE"
            else f"DELETE FROM {text}"
        )
        Changes(session).read(Words.of(f"{head} {words.text}", session.dialect))
        return
    table = session.find(name, may_lack=words.next != "RENAME", may_write=True)
    for action in words.items():
        alter_table(action, table, session)


def alter_table(action: Words, table: Dataset, session: Session) -> None:
    if action.take("SET SCHEMA"):
        session.rename((table, table._replace(schema=session.namespace.folded(action.part()))))
    elif action.take("RENAME TO", "RENAME AS") or (
        len(action.words) == 2 and action.take("RENAME")
    ):
        rename_to(table, action.name(), session)
    elif PARTITIONS.intersection(action.words[:4]):
        move_partition(action, table, session)
    else:
        verb = action.take("ADD", "DROP", "RENAME", "CHANGE", "MODIFY", "REPLACE")
        if verb and not (action.take(*CONSTRAINTS) or action.next in INDEXES):
            alter_column(verb, action, table, session)


def alter_column(verb: str, action: Words, table: Dataset, session: Session) -> None:
    """It changes no rows, so it is no write."""
    held = session.touch(table)
    action.take("COLUMN")
    action.take("IF NOT EXISTS", "IF EXISTS")
    is_plain = not {"FIRST", "AFTER", "COLUMNS"}.intersection(action.rest) and action.next != "("
    name = session.namespace.column(action.part()) if is_plain else ""
    if name and verb == "ADD":
        held.layout = held.layout and list(dict.fromkeys([*held.layout, name]))
    elif name and verb == "DROP":
        held.layout = held.layout and [each for each in held.layout if each != name]
        held.columns.pop(name, None)
    elif name and verb == "RENAME" and action.take("TO"):
        new = session.namespace.column(action.part())
        held.layout = held.layout and [new if each == name else each for each in held.layout]
        if name in held.columns or held.old or held.copy_of:
            held.columns[new] = held.columns.pop(name, None)
    elif not (name and verb == "MODIFY"):
        held.layout, held.copy_of = None, ()


def move_partition(action: Words, table: Dataset, session: Session) -> None:
    def fill(target: Dataset, source: Dataset) -> None:
        session.write(target, session.rows_of(source), is_counted=False)

    verb = action.next
    if action.seek("WITH TABLE"):
        fill(table, other := session.find(action.name(), may_write=True))
        session.write(other, UNKNOWN_ROWS.also_from([table]), is_counted=False)
    elif verb in ("MOVE", "SWITCH") and action.seek("TO TABLE", *["TO"] * (verb == "SWITCH")):
        fill(session.find(action.name(), may_write=True), table)
        session.write(table, Rows(), is_counted=False)
    elif (session.dialect.postgres_syntax and action.take("ATTACH PARTITION")) or (
        verb in ("REPLACE", "ATTACH") and action.seek("FROM")
    ):
        fill(table, session.find(action.name()))
    elif verb in ("DROP", "TRUNCATE", "DETACH", "ATTACH") or "LOCATION" in action.words:
        session.write(table, Rows(), is_counted=False)
