"""Parses one statement with sqlglot, and reads the names in its tree."""

import logging

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.errors import SqlglotError

from headrace.sql_lineage.words import NOT_PARSED, Unreadable, Words
from headrace.sqltext.dialect import Dialect
from headrace.sqltext.table_names import Part

# Its warnings quote the SQL, which may hold a secret.
logging.getLogger("sqlglot").disabled = True

NODES_PER_TOKEN = 20
"""It backtracks, which on some input takes exponential time."""


def parsed(words: Words, dialect: Dialect) -> exp.Expr:
    most = NODES_PER_TOKEN * len(words.tokens) + 100
    try:
        trees = Grammar.get_or_raise(dialect.sqlglot_name).parse(words.text, max_nodes=most)
    except SqlglotError:
        raise Unreadable(NOT_PARSED) from None
    if len(trees) != 1 or trees[0] is None or isinstance(trees[0], exp.Command):
        raise Unreadable(NOT_PARSED)
    return trees[0]


def part_of(node: exp.Expr) -> Part:
    while isinstance(node, exp.Column | exp.ColumnDef | exp.TableAlias):
        node = node.this
    return Part(node.name, bool(node.args.get("quoted")) or node.is_string)


def name_of(table: exp.Expr) -> list[Part]:
    if not isinstance(table, exp.Table) or table.this is None:
        raise Unreadable(NOT_PARSED)
    if not all(isinstance(part, exp.Identifier) for part in table.parts):
        raise Unreadable("a table whose name is computed")
    parts = [part_of(part) for part in table.parts]
    if table.catalog and not table.db:
        parts.insert(1, Part("", quoted=False))
    return parts
