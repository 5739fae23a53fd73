"""The statements that change rows: INSERT, UPDATE, DELETE, MERGE and SELECT INTO."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from headrace.sql_lineage.functions import paths_of
from headrace.sql_lineage.model import Dataset, Origins
from headrace.sql_lineage.namespace import located
from headrace.sql_lineage.queries import Queries
from headrace.sql_lineage.rows import UNKNOWN_ROWS, Rows
from headrace.sql_lineage.scope import Item, Scope
from headrace.sql_lineage.trees import name_of
from headrace.sql_lineage.words import NOT_PARSED, Unreadable

NO_TARGET = "a change whose table cannot be told"


class Changes(Queries):
    """A CTE may hold one of them, so they are read as queries are."""

    def rows(self, node: exp.Expr, outer: Scope) -> Rows:
        rows = super().rows(node, outer)
        first = node
        while isinstance(first, exp.SetOperation):
            first = first.this
        into = first.args.get("into") if isinstance(first, exp.Select) else None
        if into and not isinstance(node.parent, exp.SetOperation):
            self._select_into(into, rows)
        return rows

    def _select_into(self, into: exp.Into, rows: Rows) -> None:
        self.passed(into)
        if into.this and not isinstance(into.this.this, exp.Parameter):
            is_temporary = bool(into.args.get("temporary"))
            self.session.create_as(
                self.session.new_name(name_of(into.this), is_temporary=is_temporary), rows
            )

    def change(self, node: exp.Expr, scope: Scope) -> Rows:
        match node:
            case exp.Insert():
                query = node.expression or node.args.get("source")
                return self._insert(node, self.rows(query, scope) if query else Rows(), scope)
            case exp.MultitableInserts():
                return self._inserts(node, scope)
            case exp.Update():
                return self._update(node, scope)
            case exp.Delete():
                return self._delete(node, scope)
            case exp.Merge():
                return self._merge(node, scope)
        raise Unreadable(NOT_PARSED)

    def _target(self, node: exp.Expr) -> Dataset:
        self.passed(node)
        if isinstance(node, exp.Directory):
            return located("file", node.this.name.rstrip("/") + "/")
        if isinstance(call := node if isinstance(node, exp.Func) else node.this, exp.Func):
            if not (paths := paths_of(call)):
                raise Unreadable(NO_TARGET)
            return located("file", paths[0])
        return self.session.find(name_of(node), may_write=True)

    def _write(self, table: Dataset | None, rows: Rows, node: exp.Expr) -> None:
        if table is None:
            raise Unreadable(NO_TARGET)
        if self.session.view_of(table):
            self.session.doubt(f"a change through the view {table.name}", may_write=True)
        self.session.write(table, rows, is_counted=node.parent is None)

    def _placed(self, rows: Rows, table: Dataset, names: list[str], fixed: list[str]) -> Rows:
        """By position. `fixed` are the columns that get their values in another way."""
        if not names and table.kind != "table":
            return rows
        if not names and (rows.columns or rows.others):
            layout = self.session.layout(table)
            names = [each for each in layout or () if each not in fixed]
            is_short = not rows.others and len(rows.columns) != len(names)
            # Elsewhere, it is not the last columns that are left out, but the computed ones.
            if layout is None or (is_short and not self.dialect.postgres_syntax):
                return rows.unknown()
        return rows.put_in(names)

    def _insert(self, node: exp.Insert, rows: Rows, scope: Scope) -> Rows:
        target, listed = node.this, []
        if isinstance(target, exp.Schema):
            target, listed = target.this, target.expressions
        elif alias := target.args.get("alias"):
            listed = alias.args.get("columns") or []
        self.session.reads |= rows.sources
        table = self._target(target)
        partition = target.args.get("partition") or node.args.get("partition")
        fixed = [
            each
            for each in (partition.expressions if partition else ())
            if isinstance(each, exp.EQ)
        ]
        constants = Rows(tuple(self._assigned(fixed, scope)))
        if not node.args.get("by_name"):
            rows = self._placed(rows, table, self.columns(listed), constants.names)
        rows = rows.beside(constants)
        if table.kind == "table":
            own = self.session.rows_of(table)
            scope.items += [Item(self.column(target.args.get("alias") or target.this), own)]
            scope.joined = own
        if conflict := node.args.get("conflict"):
            rows = rows.beside(self._on_conflict(node, conflict, rows, scope))
        self._write(table, rows.also_from(scope.sources), node)
        return self._returned(node, scope, rows.sources)

    def _on_conflict(self, node: exp.Insert, conflict: exp.Expr, new: Rows, scope: Scope) -> Rows:
        alias = node.expression.args.get("alias") if node.expression else None
        scope.items.append(Item(self.column(alias) if alias else "excluded", new))
        for call in list(conflict.find_all(exp.Anonymous)):
            if call.name.upper() == "VALUES":
                call.replace(exp.column(call.expressions[0].name, scope.items[-1].alias))
        if conflict.args.get("duplicate") and isinstance(node.expression, exp.Query):
            scope.joined = scope.joined.beside(UNKNOWN_ROWS)  # it also sees the query's tables
        self.clauses(conflict, scope, but=["expressions"])
        return Rows(tuple(self._assigned(conflict.expressions, scope)))

    def _inserts(self, node: exp.MultitableInserts, scope: Scope) -> Rows:
        """Oracle's INSERT ALL, and Hive's FROM with several INSERTs."""
        self.join(node.args["source"], scope)
        for each in node.expressions:
            insert = each.this if isinstance(each, exp.ConditionalInsert) else each
            rows = scope.joined
            if query := insert.expression:
                inner = Scope(scope.outer, items=list(scope.items), joined=scope.joined)
                is_select = isinstance(query, exp.Select)
                rows = self._select(query, inner) if is_select else self.rows(query, inner)
                rows = rows.also_from(inner.sources | scope.joined.sources)
            self._insert(insert, rows, Scope())
        return Rows()

    def _assigned(
        self, assignments: Sequence[exp.Expr], scope: Scope
    ) -> Iterator[tuple[str, Origins]]:
        for each in assignments:
            if not isinstance(each, exp.EQ):
                raise Unreadable(NOT_PARSED)
            left, right = each.this.unnest(), each.expression
            if isinstance(left, exp.Tuple):
                is_query = isinstance(right, exp.Query)
                rows = self.rows(right if is_query else exp.Values(expressions=[right]), scope)
                scope.sources |= rows.sources
                yield from rows.put_in(self.columns(left.expressions)).columns
            else:
                column = left.find(exp.Column)
                if column and self.dialect.postgres_syntax:  # any other parts are its fields
                    column = exp.Column(this=column.parts[0].copy())
                yield self.column(column) if column else "", self.origins(right, scope)

    def _returned(self, node: exp.Expr, scope: Scope, sources: frozenset[Dataset]) -> Rows:
        if not (clause := node.args.get("returning")):
            return Rows()
        return self.selected(clause.expressions, scope).also_from(sources | scope.joined.sources)

    def _join_target(self, target: exp.Expr, scope: Scope) -> None:
        if isinstance(target, exp.Table) and isinstance(target.this, exp.Identifier):
            self.session.find(name_of(target), may_write=True)
        self.join(target, scope)

    def _named(self, name: exp.Expr, scope: Scope) -> Item | None:
        """The one after FROM that a target stands for."""
        self.passed(name)
        parts = name_of(name)
        alias = self.session.namespace.column(parts[-1])
        found = [each for each in scope.items if len(parts) == 1 and each.alias == alias]
        found = found or [each for each in scope.items if each.table == self.session.find(parts)]
        return found[0] if found else None

    def _change(self, item: Item, rows: Rows, node: exp.Expr, scope: Scope) -> None:
        """That it reads the rows which it changes does not make a table its own source."""
        others = (each.rows.sources for each in scope.items if each is not item)
        self._write(item.table, rows.also_from(scope.sources.union(*others)), node)

    def _update(self, node: exp.Update, scope: Scope) -> Rows:
        if source := node.args.get("from_"):
            self.join(source.this, scope)
        first = self._named(node.this, scope) if self.dialect.has_batches else None
        targets = [first] if first else []
        if not targets:
            count = len(scope.items)
            self._join_target(node.this, scope)
            targets = scope.items[count:]
        self.clauses(node, scope, but=("with_", "this", "from_", "expressions", "returning"))
        changes: dict[int, list[tuple[str, Origins]]] = {}
        for each in node.expressions:
            assigned = list(self._assigned([each], scope))
            changes.setdefault(self._owner(each.this, targets), []).extend(assigned)
        for index, columns in changes.items():
            self._change(targets[index], Rows(tuple(columns)), node, scope)
        return self._returned(node, scope, frozenset())

    def _owner(self, column: exp.Expr, targets: list[Item]) -> int:
        """MySQL can update several tables at once."""
        if len(targets) == 1:
            return 0
        table, name = column.args.get("table"), self.column(column)
        for index, item in enumerate(targets):
            if item.alias == self.column(table) if table else name in item.rows.names:
                return index
        raise Unreadable(NO_TARGET)

    def _delete(self, node: exp.Delete, scope: Scope) -> Rows:
        names, using = node.args.get("tables") or [], node.args.get("using") or []
        for each in using:
            self.join(each, scope)
        if not node.this:
            names, first = [], names[0]
        else:
            first = node.this
        if using and self.dialect.changes_joins:  # there, USING lists the targets too
            names = [first, *(join.this for join in first.args.get("joins") or ())]
        else:
            count = len(scope.items)
            self._join_target(first, scope)
        targets = [self._named(each, scope) for each in names] or [scope.items[count]]
        self.clauses(node, scope, but=("with_", "this", "using", "tables", "returning"))
        returned = self._returned(node, scope, frozenset())
        for item in targets:
            if item is None:
                raise Unreadable(NO_TARGET)
            is_all = len(scope.items) == 1 and not (
                node.args.get("where") or node.args.get("limit")
            )
            if is_all and item.table and not node.parent:
                self.session.empty(item.table)
            if item.table is None and self.dialect.has_batches and len(scope.items) == 1:
                table = self._behind_cte(first, node)
                others = item.rows.sources - self.session.rows_of(table).sources
                self._write(table, Rows(sources=others | scope.sources), node)
            else:
                self._change(item, Rows(), node, scope)
        return returned

    def _behind_cte(self, name: exp.Expr, node: exp.Delete) -> Dataset:
        """T-SQL deletes through a CTE over one table, which is how it removes duplicates."""
        clause = node.args.get("with_")
        ctes = {each.alias.lower(): each.this for each in (clause.expressions if clause else ())}
        body = ctes.get(name.name.lower())
        if isinstance(body, exp.Select) and not body.args.get("joins"):
            source = (body.args.get("from_") or exp.From()).this
            if isinstance(source, exp.Table) and (source.db or source.name.lower() not in ctes):
                return self.session.find(name_of(source), may_write=True)
        raise Unreadable(NO_TARGET)

    def _merge(self, node: exp.Merge, scope: Scope) -> Rows:
        self._join_target(node.this, scope)
        self.join(node.args["using"], scope)
        target, source = scope.items[0], scope.items[-1]
        self.clauses(node, scope, but=("with_", "this", "using", "whens", "returning"))
        rows = Rows()
        for when in node.args["whens"].expressions:
            self.clauses(when, scope, but=["then"])
            then = when.args["then"]
            if isinstance(then, exp.Insert | exp.Update) and target.table:
                self.clauses(then, scope, but=("this", "expression", "expressions"))
                rows = rows.beside(self._merged(then, target.table, source, scope))
        self._change(target, Rows(rows.columns, rows.others), node, scope)
        return self._returned(node, scope, frozenset())

    def _merged(self, action: exp.Expr, table: Dataset, source: Item, scope: Scope) -> Rows:
        given = (
            action.args.get("expressions") if isinstance(action, exp.Update) else action.expression
        )
        if isinstance(given, list) and given and not given[0].is_star:
            return Rows(tuple(self._assigned(given, scope)))
        if isinstance(given, exp.Tuple):
            inner = Scope(scope.outer, items=[source], joined=source.rows, sources=scope.sources)
            values = Rows(tuple(("", self.origins(each, inner)) for each in given.expressions))
            return self._placed(
                values, table, self.columns(action.this.expressions if action.this else ()), []
            )
        layout = self.session.layout(table) if action.find(exp.Star) else None
        return (
            Rows(tuple((name, source.rows.origins(name)) for name in layout))
            if layout
            else UNKNOWN_ROWS
        )
