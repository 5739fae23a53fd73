"""Rewrites a change of rows without the forms that sqlglot does not parse."""

from headrace.sql_lineage.session import Session
from headrace.sql_lineage.words import Words
from headrace.sqltext.table_names import Part

MODIFIERS = ("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE")


def plain_change(words: Words, session: Session) -> tuple[Words, list[Part] | None]:
    """With the table of T-SQL's OUTPUT INTO, if it has one."""
    verb = words.take(words.next).replace("REPLACE", "INSERT")
    while words.take(*MODIFIERS):
        pass
    if words.take("TOP"):
        words.group()
        words.take("PERCENT")
    words, into = words.copy(), None
    if verb == "INSERT":
        words = plain_insert(words, session)
    if session.dialect.has_batches:
        words, into = without_output_table(words)
        words = plain_delete(words) if verb == "DELETE" else words
    return Words.of(f"{verb} {words.text}", session.dialect), into


def plain_insert(words: Words, session: Session) -> Words:
    if found := words.seek("OVERRIDING SYSTEM VALUE", "OVERRIDING USER VALUE"):
        words = words.without(words.at - len(found.split()), words.at)
    elif words.take("OVERWRITE DIRECTORY", "OVERWRITE LOCAL DIRECTORY") and words.string():
        start = words.at
        words = words.without(start, words.at - 1 if words.seek("SELECT", "WITH") else start)
    words.at = 0
    match words.seek("SELECT", "VALUES", "FORMAT", "EXEC", "EXECUTE", "WITH ("):
        case "WITH (" if session.dialect.has_batches:  # hints
            start, words.at = words.at - 2, words.at - 1
            words.group()
            return plain_insert(words.without(start, words.at), session)
        case "EXEC" | "EXECUTE" if session.dialect.has_batches:
            session.doubt("EXECUTE, which may read or write any table", may_write=True)
            return Words.of(Words(words.tokens[: words.at - 1]).text + " SELECT *", session.dialect)
        case "FORMAT" if session.dialect.inserts_formats and words.at > 2:
            return Words.of(Words(words.tokens[: words.at - 1]).text + " SELECT *", session.dialect)
    return Words(words.tokens)


def plain_delete(words: Words) -> Words:
    """T-SQL's, with one FROM, and with OUTPUT last."""
    tokens, output = words.tokens, []
    if words.seek("OUTPUT"):
        start = words.at - 1
        end = words.at - 1 if words.seek("FROM", "WHERE") else len(tokens)
        tokens, output = tokens[:start] + tokens[end:], tokens[start:end]
    words = Words(tokens + output)
    return words.copy() if words.take("FROM") and words.copy().seek("FROM") else Words(words.tokens)


def without_output_table(words: Words) -> tuple[Words, list[Part] | None]:
    if not (words.seek("OUTPUT") and words.seek("INTO")):
        return Words(words.tokens), None
    start, table = words.at - 1, words.name()
    words.group()
    return words.without(start, words.at), table


def certain_target(words: Words, session: Session) -> list[Part] | None:
    """The table of a change that cannot be parsed, where its first words leave no doubt."""
    if words.take("INSERT INTO TABLE", "INSERT OVERWRITE TABLE", "INSERT INTO", "MERGE INTO"):
        return None if words.next == "FUNCTION" else words.name()
    may_be_alias = session.dialect.has_batches or session.dialect.changes_joins
    if not may_be_alias and words.take("UPDATE", "DELETE FROM") and words.next not in ("(", "OR"):
        words.take("ONLY")
        return words.name()
    return None
