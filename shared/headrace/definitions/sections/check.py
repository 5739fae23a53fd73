"""A check: something that must be true of a table's rows."""

import hashlib
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Annotated

from pydantic import AfterValidator, Field

from headrace.definitions.fields import Language, Model, Name, Text, Texts
from headrace.definitions.hints import Hint, Names
from headrace.definitions.problems import Fault, listed, quoted
from headrace.sqltext.table_names import Part, parts_of

MOST_CHECKS = 100
MOST_LISTED = 1000
LONGEST_TITLE = 80
RULES = ("not_null", "unique", "one_of", "references", "rows", "sql")
PERCENTAGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?%")
QUERY = re.compile(r"(?:[\s(]|--[^\n]*+|/\*.*?\*/|(?!))*+(?:SELECT|WITH|FROM)\b", re.I | re.DOTALL)


def valid_percentage(text: str) -> str:
    if not PERCENTAGE.fullmatch(text):
        raise ValueError("must be a percentage such as 50%")
    return text


class RowLimits(Model):
    """How many rows a table may have."""

    min: Annotated[int | None, Hint.MAIN] = Field(default=None, ge=0)
    """The fewest."""
    max: Annotated[int | None, Hint.MAIN] = Field(default=None, ge=0)
    """The most."""
    max_change: Annotated[Annotated[Text, AfterValidator(valid_percentage)] | None, Hint.MAIN] = (
        None
    )
    """How much one job may raise or lower the count, such as `50%`. An empty table may get any
    number of rows."""

    def breach(self, rows: int, before: int | None) -> str | None:
        """In words. `before` is the earlier count, if there is one."""
        has = f"it has {rows:,} row{'s' * (rows != 1)}"
        if self.min is not None and rows < self.min:
            return f"{has}, and needs at least {self.min:,}"
        if self.max is not None and rows > self.max:
            return f"{has}, and may have at most {self.max:,}"
        if self.max_change and before:
            change = Fraction(100 * abs(rows - before), before)
            if change > Fraction(self.max_change.rstrip(" %")):
                way = "more" if rows > before else "fewer"
                return f"{has}, {float(round(change, 2)):g}% {way} than the {before:,} before"
        return None


class Check(Model):
    """Something that must be true of a table's rows. Each has one rule."""

    not_null: Annotated[Texts, Names("Column"), Hint.MAIN] = Field(
        default=[], max_length=MOST_LISTED
    )
    """Columns that may hold no NULL."""
    unique: Annotated[Texts, Names("Column"), Hint.MAIN] = Field(default=[], max_length=MOST_LISTED)
    """Columns whose values, taken together, no two rows may share. A row with a NULL among them
    passes."""
    column: Annotated[Text | None, Names("Column"), Hint.MAIN] = None
    """The column that `one_of` or `references` is about."""
    one_of: Annotated[Texts, Hint.MAIN] = Field(default=[], max_length=MOST_LISTED)
    """The values that it may have, besides NULL."""
    references: Text | None = None
    """`SCHEMA.TABLE.COLUMN` or `TABLE.COLUMN`, which must have each of its values but NULL."""
    rows: RowLimits | None = None
    """Limits on the number of rows."""
    sql: Annotated[Text | None, Language.SQL] = None
    """A query for bad rows, which must find none."""
    warn: Annotated[bool, Hint.MAIN] = False
    """If it fails, the job still commits and succeeds, and an alert is sent."""
    name: Name | None = None
    """What results and alerts call it. Default: its rule, such as `unique(id)`."""

    @property
    def rules(self) -> list[str]:
        return [rule for rule in RULES if getattr(self, rule)]

    @property
    def columns(self) -> list[str]:
        return self.not_null or self.unique or ([self.column] if self.column else [])

    @property
    def title(self) -> str:
        """No two checks in a list have the same."""
        if self.name:
            return self.name
        about = " ".join((self.sql or ", ".join(self.columns)).split())
        if self.rows:
            limits = self.rows.model_dump(exclude_none=True)
            about = ", ".join(f"{key} {value}" for key, value in limits.items())
        if len(about) > LONGEST_TITLE:
            about = (
                f"{about[: LONGEST_TITLE - 8]}… {hashlib.sha256(about.encode()).hexdigest()[:6]}"
            )
        return f"{''.join(self.rules)}({about})"

    @property
    def referenced(self) -> tuple[list[Part], str]:
        """The table and the column in `references`. Raises ValueError."""
        *table, column = parts_of(self.references or "", most=4)
        if not table:
            raise ValueError("names no table")
        return table, column.name

    def faults(self) -> Iterator[Fault]:
        """Their paths start at the check."""
        if len(self.rules) != 1:
            found = listed(map(quoted, self.rules), "and") if self.rules else "no rule"
            yield (), f"has a check with {found}", f"Give each check one of {listed(RULES)}"
        elif bool(self.column) != bool(self.one_of or self.references):
            message = f'has a "{self.rules[0]}" check with{"out" * (not self.column)} "column"'
            yield (), message, '"column" goes with "one_of" and "references"'
        elif not all(name.strip() and "\0" not in name for name in self.columns):
            yield (), "has a check of a column with no name", ""
        elif self.sql and not QUERY.match(self.sql):
            advice = "Write a SELECT that gives the bad rows"
            yield ("sql",), 'has a "sql" check that is no query', advice
        elif self.rows and not self.rows.model_dump(exclude_none=True):
            yield ("rows",), 'has a "rows" check with no limit', "Give min, max or max_change"
        elif self.rows and self.rows.max is not None and (self.rows.min or 0) > self.rows.max:
            yield ("rows",), 'has a "rows" check whose "min" is above its "max"', ""
        elif self.references:
            try:
                _ = self.referenced
            except ValueError:
                message = f"references {quoted(self.references)}, which is no table's column"
                yield ("references",), message, "Write one such as sales.customers.id"


Checks = Annotated[list[Check], Field(max_length=MOST_CHECKS)]


def check_faults(checks: list[Check]) -> Iterator[Fault]:
    """Their paths start at the owner of the key `checks`."""
    titles = set()
    for index, check in enumerate(checks):
        faults = list(check.faults())
        if not faults and check.title in titles:
            faults = [((), f"has two checks called {check.title}", 'Give one its own "name"')]
        titles.add(check.title)
        yield from ((("checks", index, *path), message, advice) for path, message, advice in faults)
