"""Works out the rows of a query: their sources, and each column's origins."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from graphlib import TopologicalSorter

from sqlglot import exp

from headrace.sql_lineage.creation import creation_of
from headrace.sql_lineage.functions import (
    FILE_ENDING,
    FILE_FORMATS,
    check_call,
    file_rows,
    rows_of_call,
)
from headrace.sql_lineage.model import Dataset, Origins
from headrace.sql_lineage.namespace import OPEN
from headrace.sql_lineage.rows import CONSTANT, UNKNOWN_ROWS, Rows, combined
from headrace.sql_lineage.scope import Item, Scope
from headrace.sql_lineage.session import REMOTE, Session, is_remote
from headrace.sql_lineage.trees import name_of, parsed, part_of
from headrace.sql_lineage.words import NOT_PARSED, Unreadable, Words, keywords
from headrace.sqltext.table_names import Part

NO_COLUMNS = keywords("default current_user session_user current_role")
OF_SEQUENCES = keywords("nextval currval")
NOT_EXPRESSIONS = frozenset(
    {"with_", "from_", "joins", "laterals", "expressions", "into", "locks", "hint", "pivots"}
)


def named_window(node: exp.Expr) -> list[exp.Expr]:
    """The definition that `OVER name` refers to."""
    select = node.parent_select if isinstance(node, exp.Window) and node.alias else None
    windows = select.args.get("windows") if select else None
    return [each for each in windows or () if each.name.lower() == node.alias.lower()]


class Queries:
    """Reads one statement."""

    def __init__(self, session: Session) -> None:
        self.session, self.dialect = session, session.dialect
        self._seen: set[int] = set()
        self._views: dict[Dataset, Rows] = {}

    def read(self, words: Words) -> Rows:
        if words.take("TABLE"):
            words = Words.of(f"SELECT * FROM {words.text}", self.dialect)
        tree = parsed(words, self.dialect)
        rows = self.rows(tree, Scope())
        if any(id(table) not in self._seen for table in tree.find_all(exp.Table)):
            self.session.doubt("a table in a clause that is not understood", may_write=False)
        return rows

    def passed(self, node: exp.Expr) -> None:
        self._seen.update(map(id, node.find_all(exp.Table)))

    def column(self, node: exp.Expr) -> str:
        return self.session.namespace.column(part_of(node))

    def columns(self, nodes: Iterable[exp.Expr]) -> list[str]:
        return [self.column(each) for each in nodes]

    def rows(self, node: exp.Expr, outer: Scope) -> Rows:
        self.session.spend()
        scope = self.scope_of(node, outer)
        match node:
            case exp.Select():
                rows = self._select(node, scope)
            case exp.SetOperation():
                rows = self._set_operation(node, scope)
            case exp.Values():
                rows = self._values(node, scope)
            case exp.Subquery() | exp.Paren() | exp.Summarize():
                rows = self.rows(node.this, scope)
                rows = rows.unknown() if isinstance(node, exp.Summarize) else rows
            case exp.Table() | exp.Pivot():
                self.join(node if isinstance(node, exp.Table) else node.this, scope)
                rows = scope.joined if isinstance(node, exp.Table) else scope.joined.unknown()
            case _:
                rows = self.change(node, scope)
        return rows.also_from(scope.sources)

    def change(self, node: exp.Expr, scope: Scope) -> Rows:
        """The rows that an INSERT or its like returns."""
        raise Unreadable(NOT_PARSED)

    def scope_of(self, node: exp.Expr, outer: Scope) -> Scope:
        if not (clause := node.args.get("with_")):
            return Scope(outer)
        scope = Scope(outer)
        recurses = clause.args.get("recursive") or self.dialect.implies_recursion
        looks_ahead = recurses and not self.dialect.has_batches
        for cte in self._in_order(clause.expressions) if looks_ahead else clause.expressions:
            alias = cte.args["alias"]
            name = self.column(alias)
            if cte.args.get("scalar"):
                scope.aliases[name] = self.origins(cte.this, scope)
                continue
            names, body = self.columns(alias.args.get("columns") or ()), cte.this.unnest()
            if recurses and isinstance(body, exp.SetOperation):
                scope.ctes[name] = self._recursive(name, names, body, scope)
            else:
                scope.ctes[name] = self.rows(cte.this, scope).renamed(names)
        return Scope(scope, sources=scope.sources)

    def _in_order(self, ctes: list[exp.CTE]) -> list[exp.CTE]:
        """Each after those that it reads."""
        named = {self.column(cte.args["alias"]): cte for cte in ctes}
        needs = {}
        for name, cte in named.items():
            tables = (each.this for each in cte.find_all(exp.Table) if each.this and not each.db)
            needs[name] = named.keys() & set(self.columns(tables)) - {name}
        return [named[name] for name in TopologicalSorter(needs).static_order()]

    def _recursive(self, name: str, names: list[str], body: exp.SetOperation, scope: Scope) -> Rows:
        first: exp.Expr = body
        while isinstance(first, exp.SetOperation):
            first = first.this
        before, rows = None, self.rows(first, scope).renamed(names)
        while rows != before:
            scope.ctes[name] = before = rows
            rows = self.rows(body, scope).renamed(names)
        return rows

    def _set_operation(self, node: exp.Expr, scope: Scope) -> Rows:
        chain = [node]
        while isinstance(left := chain[-1].this, exp.SetOperation) and not left.args.get("with_"):
            chain.append(left)
        rows = self.rows(left, scope)
        for operation in reversed(chain):
            right = self.rows(operation.expression, scope)
            if isinstance(operation, exp.Except):
                rows = rows.also_from(right.sources)
            else:
                rows = rows.stacked(right, by_name=bool(operation.args.get("by_name")))
        return rows

    def _values(self, node: exp.Values, scope: Scope) -> Rows:
        found = None
        for row in node.expressions:
            cells = row.expressions if isinstance(row, exp.Tuple | exp.Anonymous) else [row]
            rows = Rows(tuple(("", self.origins(cell, scope)) for cell in cells))
            found = found.stacked(rows) if found else rows
        return found or Rows()

    def _select(self, node: exp.Select, scope: Scope) -> Rows:
        if source := node.args.get("from_"):
            self.join(source.this, scope)
        self.join_rest(node, scope)
        rows = self.selected(node.expressions, scope)
        self.clauses(node, scope, but=NOT_EXPRESSIONS)
        for remark in filter(None, [node.args.get("hint"), *(node.args.get("locks") or ())]):
            self.passed(remark)
        return rows.also_from(scope.joined.sources)

    def clauses(self, node: exp.Expr, scope: Scope, but: Container[str | None] = ()) -> None:
        """Finds the subqueries and calls in them."""
        for child in node.iter_expressions():
            if child.arg_key not in but:
                self.origins(child, scope)

    def selected(self, expressions: list[exp.Expr], scope: Scope) -> Rows:
        columns: list[tuple[str, Origins]] = []
        others: list[Dataset | None] = []
        for each in expressions:
            if isinstance(each, exp.Star) or (isinstance(each, exp.Column) and each.is_star):
                rows = self._star(each, scope)
                self.session.spend(len(rows.columns))
                columns += rows.columns
                others += rows.others
                continue
            origins, name = self.origins(each, scope), self._output_name(each)
            if isinstance(each, exp.Aliases | exp.Apply) or each.find(exp.Columns):
                others.append(None)
                continue
            columns.append((name, origins))
            if isinstance(each, exp.Alias) and self.dialect.reuses_aliases:
                scope.aliases[name] = origins
        return Rows(tuple(columns), tuple(others))

    def _output_name(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Alias):
            return self.column(node.args["alias"])
        while self.dialect.postgres_syntax and isinstance(node, exp.Cast | exp.Paren):
            node = node.this
        return self.column(node) if isinstance(node, exp.Column) else ""

    def _star(self, node: exp.Expr, scope: Scope) -> Rows:
        star, rows = node, scope.joined
        if isinstance(node, exp.Column):
            star, rows = node.this, scope.item(self.column(node.args["table"])) or UNKNOWN_ROWS
        left_out = self.columns(star.args.get("except_") or ())
        changed = dict(self.selected(star.args.get("replace") or [], scope).columns)
        if star.args.get("rename") or star.args.get("ilike"):
            return rows.unknown()
        columns = [
            (name, changed.pop(name, origins))
            for name, origins in rows.columns
            if name not in left_out
        ]
        return replace(rows, columns=(*columns, *changed.items()))

    def origins(self, expression: exp.Expr, scope: Scope) -> Origins:
        return combined(self._leaves(expression, scope))

    def _leaves(self, expression: exp.Expr, scope: Scope) -> Iterator[Origins]:
        waiting = [expression]
        while waiting:
            self.session.spend()
            match node := waiting.pop():
                case exp.Column():
                    yield self._column_origins(node, scope)
                case exp.Select() | exp.SetOperation() | exp.Subquery() | exp.Table():
                    rows = self.rows(node, scope)
                    scope.sources |= rows.sources
                    yield CONSTANT if isinstance(node.parent, exp.Exists) else rows.all_origins
                case exp.In() if (
                    isinstance(field := node.args.get("field"), exp.Column)
                    and self.dialect.in_takes_table
                ):
                    scope.sources |= self.table(
                        [part_of(each) for each in field.parts], scope
                    ).rows.sources
                    waiting.append(node.this)
                case exp.Parameter() | exp.Placeholder() | exp.PositionalColumn():
                    yield None
                case exp.Star():
                    yield CONSTANT if isinstance(node.parent, exp.Count) else None
                case _:
                    if self._hides_origins(node):
                        yield None
                    waiting += [*node.iter_expressions(), *named_window(node)]

    def _hides_origins(self, node: exp.Expr) -> bool:
        if not isinstance(node, exp.Func):
            return isinstance(node, exp.Comprehension)
        dot = node.parent if node.arg_key == "expression" else None
        before = dot.this.name if isinstance(dot, exp.Dot) else ""  # a schema, or a method's column
        return check_call(node, self.session, before) or bool(before)

    def _column_origins(self, node: exp.Column, scope: Scope) -> Origins:
        *above, name = names = self.columns(node.parts)
        is_bare = not (above or part_of(node).quoted)
        words = NO_COLUMNS.union(self.dialect.pseudo_columns) if is_bare else OF_SEQUENCES
        if name.lower() in words:
            return CONSTANT
        if OPEN in name.lower():
            return None
        for at, alias in reversed(list(enumerate(above))):
            if rows := scope.item(alias):
                return rows.all_origins if names[at + 1] == "*" else rows.origins(names[at + 1])
        return scope.origins(names[0])  # any other parts are its fields

    def join_rest(self, node: exp.Expr, scope: Scope) -> None:
        for join in node.args.get("joins") or ():
            if join.kind == "ARRAY":
                self._array_join([join.this, *join.expressions], scope)
            else:
                self.join(join.this, scope, join)
        for lateral in node.args.get("laterals") or ():
            self.join(lateral, scope)

    def _array_join(self, arrays: list[exp.Expr], scope: Scope) -> None:
        scope.joined = scope.joined.beside(
            self.selected([each for each in arrays if each.alias], scope)
        )

    def join(self, node: exp.Expr, scope: Scope, how: exp.Join | None = None) -> None:
        """Adds one of the things after FROM, with those that are joined to it."""
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table) and not node.alias:
            inner = Scope(scope, sources=scope.sources)
            self.join(node.this, inner)
            scope.items += inner.items
            rows = inner.joined
        else:
            scope.items.append(item := self._aliased(node, scope))
            rows = item.rows
        left = scope.joined
        self.session.spend(len(left.columns) + len(left.sources))
        if how is None:
            scope.joined = left.beside(rows)
        elif how.kind in ("SEMI", "ANTI") and how.side != "RIGHT":
            scope.joined = left.also_from(rows.sources)
        elif how.method == "NATURAL" and (left.others or rows.others):
            scope.joined = left.beside(rows).unknown()
        else:
            using = self.columns(how.args.get("using") or ())
            using += [each for each in left.names if how.method == "NATURAL" and each in rows.names]
            scope.joined = left.joined(rows, using, how.side, in_place=self.dialect.joins_in_place)
        if how:
            self.clauses(how, scope, but=("this", "using"))
        self.join_rest(node, scope)

    def _aliased(self, node: exp.Expr, scope: Scope) -> Item:
        item = self._item(node, scope)
        if alias := node.args.get("alias"):
            names = self.columns(alias.args.get("columns") or ())
            item = Item(
                self.column(alias) if alias.this else "", item.rows.renamed(names), item.table
            )
        for pivot in node.args.get("pivots") or ():
            item = Item(
                self.column(pivot.args["alias"]) if pivot.alias else item.alias, item.rows.unknown()
            )
        return item

    def _item(self, node: exp.Expr, scope: Scope) -> Item:
        self._seen.add(id(node))
        inner = node.this if isinstance(node, exp.Table | exp.Lateral) else node
        schema = node.text("db")
        if isinstance(inner, exp.Dot) and isinstance(inner.expression, exp.Func):
            inner, schema = inner.expression, inner.this.name
        if isinstance(inner, exp.Final):
            return self._aliased(inner.this, scope)
        if isinstance(inner, exp.Func):
            return Item("", self._call(inner, node, scope, schema))
        if isinstance(inner, exp.Query | exp.Values):
            apart = not isinstance(node, exp.Lateral)
            return Item("", self.rows(inner, Scope(scope, is_apart=apart)))
        return self.table(name_of(node), scope)

    def _call(self, call: exp.Func, node: exp.Expr, scope: Scope, schema: str) -> Rows:
        rows = rows_of_call(call, self.session, schema)
        arguments = (
            each for each in call.iter_expressions() if each.arg_key not in ("alias", "joins")
        )
        made_from = [self.origins(each, scope) for each in arguments]
        if rows is not None:
            return rows
        alias = node.args.get("alias")
        names = self.columns(alias.args.get("columns") or [alias]) if alias else []
        origins = combined(made_from) if len(set(made_from) - {CONSTANT}) < 2 else None
        is_whole = alias and alias.args.get("columns")
        return Rows(tuple((name, origins) for name in names), () if is_whole else (None,))

    def table(self, parts: list[Part], scope: Scope) -> Item:
        session, last = self.session, parts[-1]
        alias = session.namespace.column(last)
        if len(parts) == 1 and (rows := scope.cte(alias)):
            return Item(alias, rows)
        if self.dialect.queries_files and last.quoted:
            is_alone = len(parts) == 1 or parts[0].name.lower() in FILE_FORMATS
            if (is_alone and "/" in last.name) or FILE_ENDING.fullmatch(last.name):
                return Item(alias, file_rows(last.name))
        if is_remote(parts):
            session.doubt(REMOTE, may_write=False)
        if is_remote(parts) or session.is_system(parts):
            return Item(alias, UNKNOWN_ROWS)
        table = session.find(parts)
        rows = self.view_rows(table)
        if rows is None:
            return Item(alias, session.rows_of(table), table)
        return Item(alias, rows if session.is_passing(table) else rows.also_from([table]), table)

    def view_rows(self, table: Dataset, *, materialized: bool = False) -> Rows | None:
        """None unless its definition is known."""
        session = self.session
        if (view := session.view_of(table)) is None:
            return None
        if table in self._views:
            return self._views[table]
        self._views[table] = UNKNOWN_ROWS  # it may refer to itself
        here, session.namespace = session.namespace, view[1]
        try:
            words = Words.of(view[0].strip().removesuffix(";"), self.dialect)
            made = creation_of(words) if words.take("CREATE", "ALTER") else None
            if made and "MATERIALIZED" in made.modifiers and not materialized:
                del self._views[table]
                return None
            names = [here.column(each) for each in (made.columns if made else None) or ()]
            self._views[table] = self.read((made and made.query) or words).renamed(names)
        except Unreadable:
            session.doubt(f"the view {table.name}, which cannot be parsed", may_write=False)
        finally:
            session.namespace = here
        return self._views[table]
