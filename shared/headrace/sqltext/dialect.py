"""What Headrace must know of a dialect of SQL, without connecting to its database."""

import re
from dataclasses import dataclass
from typing import Literal

ENDS = r"(?:COMMIT|ROLLBACK)(?! (?:WORK |TRANSACTION )?TO )"
BEGINS_OR_ENDS = (
    rf"(?:BEGIN (?:$|WORK|TRANSACTION|DEFERRED|IMMEDIATE|EXCLUSIVE)|START TRANSACTION|{ENDS})"
)
HOLDS_STATEMENTS = (
    r"(?:CREATE|ALTER) (?:(?!TABLE |VIEW |INDEX )\S+ ){0,14}?(?:PROCEDURE|FUNCTION|TRIGGER|EVENT) "
    r"|WITH FUNCTION |BEGIN (?:NOT )?ATOMIC |\S+ : |(?:IF|CASE|LOOP|WHILE|REPEAT|FOR) "
)


@dataclass(frozen=True, slots=True)
class Dialect:
    """The defaults are standard SQL, so a dialect states only where it differs."""

    name: str
    title: str
    """As messages call it."""
    is_guessed: bool = False
    """Only its JDBC driver knows the database, so what databases differ on is refused."""
    postgres_syntax: bool = False
    """Its scripts have Postgres's lexer, quoting and transaction rules, which are code apart."""

    # Connections
    schemes: tuple[str, ...] = ()
    """Those of its URLs, with or without `jdbc:`."""
    in_file: bool = False
    """Its URL names a file, not a server."""
    url_properties: bool = False
    """Its own URLs may end in `;key=value`, as those of JDBC do."""
    loads_through_jar: bool = False
    """A load into it needs its JDBC driver, and cannot upsert."""
    loads_by_swap: bool = False
    """It has no transactions, so a load moves a staging table or its parts, and cannot upsert."""

    # Names
    word: str = ""
    """A pattern for a word, if that is not letters, digits and `$`."""
    name_quotes: str = '"'
    """What may open a quoted name, the usual one first."""
    unescapable_quotes: str = ""
    """Those of `name_quotes` within which the closing quote cannot be written."""
    name_case: Literal["lower", "upper", "kept"] = "kept"
    """What becomes of a name that is not quoted."""
    longest_name: int | None = None
    """In bytes, where a longer one would be cut without an error."""

    # Strings
    string_quotes: str = "'"
    escaping_quotes: str = ""
    """The quotes within which a backslash escapes."""
    doubles_quotes: bool = True
    """If not, a quote within `escaping_quotes` is written after a backslash."""
    fills_variables: bool = False
    """If told to, it fills in a `${…}` even within a string, unless the `{` is escaped."""
    quoting_settings: str = ""
    """A pattern for the settings by which a script may change how its strings are read."""
    keeps_escapes: bool = False
    """A backslash keeps a quote from ending a string, and yet stays in it."""
    dollar_quotes: bool = False
    dollar_code: bool = False
    """`$$…$$` holds no string, but code in another language."""
    raw_strings: bool = False
    """It has `r'…'`."""
    e_strings: bool = False
    """It has Postgres's `E'…'`, and joins two strings that have a line break between them."""
    q_strings: bool = False
    """It has `q'[…]'`."""
    needs_n_strings: bool = False
    """Only `N'…'` keeps every character, and a backslash before a line break drops both."""
    narrow_n_strings: bool = False
    """`N'…'` loses the characters beyond U+FFFF."""
    changes_spaces: bool = False
    """It makes unusual spaces plain, wherever it believes that it is outside a string."""
    has_sql_mode: bool = False
    """The session's `@@sql_mode` decides what quotes and backslashes mean."""

    # Comments
    line_comment: str = r"--[^\n]*+"
    nested_comments: bool = False
    running_comments: bool = False
    """The text of `/*! … */` is run."""
    hints: bool = False
    """`/*+ … */` is read as code."""

    # Statements. A pattern is matched against a statement's words, each followed by a space.
    separator: Literal[";", "GO", "/"] = ";"
    """`GO` cuts batches of many statements. `/` ends a block, and `;` any other statement."""
    delimiter_command: bool = False
    """`DELIMITER` changes the separator."""
    holds_statements: str = HOLDS_STATEMENTS
    """The statements, such as a routine's definition, that may hold a `;` that is not quoted."""
    controls_transaction: str = BEGINS_OR_ENDS
    commits_first: str = ""
    """The statements before which it commits the open transaction."""
    refused_in_transaction: str = ""
    implicit_begin: bool = False
    """Its scripts end transactions that they never begin."""
    procedures_commit: bool = False
    """A procedure may end its caller's transaction, and begin another."""

    # The SQL that Headrace writes
    writing_functions: str = ""
    """A query for the names of the stored functions that may write."""
    length_function: str = "length"
    """It counts a text's characters."""
    typed_times: bool = False
    """A date or time must be written with its type, as in `DATE '2027-01-31'`."""
    prql_target: str = "generic"
    """prqlc's name for it."""

    # Lineage
    sqlglot_name: str = ""
    ignores_case: bool = False
    """In the names of tables and schemas, even quoted ones."""
    ignores_column_case: bool = False
    default_schema: str = ""
    schema_is: Literal["schema", "database", "user"] = "schema"
    temporary_schema: str = ""
    system_tables: str = "dual"
    """A pattern for the names, in lower case, of those that hold no user's rows."""
    pseudo_columns: tuple[str, ...] = ()
    functions_write: bool = False
    """A user's function may write tables."""
    functions_read: bool = False
    """One whose name has a schema is a user's, and may read tables."""
    implies_recursion: bool = False
    """A CTE can refer to itself without RECURSIVE."""
    reuses_aliases: bool = False
    """An expression of a SELECT can refer to another's alias."""
    joins_in_place: bool = False
    """`*` does not move the columns of USING to the front."""
    fills_by_name: bool = False
    """CREATE TABLE with both columns and a query matches them by name."""
    changes_joins: bool = False
    """UPDATE and DELETE may change any of the tables of a join."""
    inserts_formats: bool = False
    """An INSERT may end in FORMAT and its data."""
    in_takes_table: bool = False
    """It has `x IN table`."""
    queries_files: bool = False
    """A file's path may stand for a table."""

    # Values in a load
    strict_times: bool = False
    """It is sure to refuse a date or time that it cannot hold, such as a year before 1."""
    times_are_text: bool = False
    """It compares them as they are written."""
    time_is_span: bool = False
    """Its TIME also holds a span of time, such as 25:30:00."""
    zero_dates: bool = False
    """It has dates such as 0000-00-00."""
    signs_interval_parts: bool = False
    """It reads the `+` of a positive part that follows a negative one."""
    array_literals: bool = False
    """Its arrays travel as `{1,2}`, not as JSON."""
    returns_padding: bool = False
    """A CHAR is read with the spaces that fill it."""
    narrow_choices: bool = False
    """It shows a character beyond U+FFFF among an ENUM's choices as `?`."""
    text_holds_bytes: bool = False
    """It keeps text and bytes in the same types."""

    @property
    def has_batches(self) -> bool:
        return self.separator == "GO"

    def escaped(self, text: str, opener: str) -> str:
        """The text as it stands between this quote and its closer."""
        if opener in self.escaping_quotes:
            text = text.replace("\\", "\\\\").replace("\r", "\\r").replace("\n", "\\n")
            if self.fills_variables:
                text = text.replace("${", "$\\{")
            if not self.doubles_quotes:
                return text.replace(opener, f"\\{opener}")
        closer = closer_of(opener)
        return text.replace(closer, closer * 2)

    def quote_name(self, name: str) -> str:
        opener = self.name_quotes[0]
        return opener + self.escaped(name, opener) + closer_of(opener)

    def quote_text(self, text: str) -> str:
        if self.needs_n_strings:
            return f"""N'{continued(self.escaped(text, "'"))}'"""
        return f"""'{self.escaped(text, "'")}'"""


def closer_of(opener: str) -> str:
    return "]" if opener == "[" else opener


def continued(string: str) -> str:
    """T-SQL drops a backslash and the line break after it, so it is given a pair to drop."""
    return re.sub(r"\\(\r?\n)", r"\\\\\1\1", string)
