"""Takes apart the CREATE statement of a table or a view."""

from dataclasses import dataclass, field

from headrace.sql_lineage.words import Words, keywords
from headrace.sqltext.table_names import Part

QUERIES = frozenset({"SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "("})
"""The words that a query may start with."""
OBJECTS = keywords(
    "TABLE VIEW INDEX SCHEMA DATABASE SEQUENCE TYPE DOMAIN EXTENSION FUNCTION PROCEDURE PROC "
    "TRIGGER EVENT MACRO ROLE USER LOGIN POLICY RULE STATISTICS SECRET PUBLICATION AGGREGATE "
    "PACKAGE SERVER NAMESPACE COLLATION CAST OPERATOR VARIABLE"
)
CONSTRAINTS = ("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK", "EXCLUDE USING")
INDEXES = frozenset({"KEY", "INDEX", "FULLTEXT", "SPATIAL", "PROJECTION", "PERIOD"})
EXTERNAL_ENGINES = keywords(
    "DISTRIBUTED MERGE BUFFER S3 URL HDFS KAFKA MYSQL POSTGRESQL JDBC ODBC FEDERATED CONNECT"
)
ENDINGS = (
    "WITH NO DATA",
    "WITH DATA",
    "WITH CHECK OPTION",
    "WITH LOCAL CHECK OPTION",
    "WITH CASCADED CHECK OPTION",
    "WITH READ ONLY",
)


@dataclass(slots=True)
class Creation:
    kind: str
    modifiers: set[str]
    name: list[Part] = field(default_factory=list)
    if_missing: bool = False
    columns: list[Part] | None = field(default_factory=list)
    """None if they cannot be told."""
    like: list[Part] | None = None
    options: Words = field(default_factory=lambda: Words([]))
    """What stands between the columns and the query."""
    query: Words | None = None
    has_data: bool = True
    is_external: bool = False
    """It shows rows that are kept elsewhere."""

    @property
    def is_temporary(self) -> bool:
        """Oracle's GLOBAL TEMPORARY table lasts, but its rows do not."""
        return bool(self.modifiers & {"TEMP", "TEMPORARY"})


def object_kind(words: Words) -> tuple[str, set[str]]:
    """Passes the words up to TABLE, INDEX or the like, and returns that and those before it."""
    for count, word in enumerate(words.words[words.at : words.at + 20]):
        if word in OBJECTS:
            modifiers = set(words.words[words.at : words.at + count])
            words.at += count + 1
            return word, modifiers
    return "", set()


def creation_of(words: Words) -> Creation:
    """`words` follow the CREATE."""
    made = Creation(*object_kind(words))
    if made.kind not in ("TABLE", "VIEW"):
        return made
    made.if_missing = bool(words.take("IF NOT EXISTS"))
    made.name = words.name()
    if words.take("ON CLUSTER"):
        words.at += 1
    if not is_query(words, words.at) and (listed := words.group()):
        read_columns(made, listed)
    start = next((at for at in words.outermost() if starts_query(words, at)), None)
    made.options = words.copy(start)
    if start is None and words.take("LIKE", "AS"):
        name = words.name()
        made.like, made.is_external = (None, True) if words.next == "(" else (name, False)
    engine = made.options.copy()
    if engine.seek("ENGINE =", "ENGINE") and engine.next in EXTERNAL_ENGINES:
        made.is_external = True
    if start is not None:
        words.at = start
        query = words.copy()
        ending = query.seek(*ENDINGS)
        made.query = Words(
            query.tokens[: query.at - len(ending.split())] if ending else query.tokens
        )
        made.has_data = ending != "WITH NO DATA" and "EMPTY" not in made.options.words
    return made


def is_query(words: Words, at: int) -> bool:
    return next((each for each in words.words[at : at + 50] if each != "("), "") in QUERIES


def starts_query(words: Words, at: int) -> bool:
    """MySQL needs no AS before a SELECT."""
    word = words.words[at]
    return word == "SELECT" or (
        is_query(words, at) and (words.words[at - 1] == "AS" or (word == "(" and at == words.at))
    )


def read_columns(made: Creation, listed: Words) -> None:
    columns = []
    is_sure = True
    for item in listed.items():
        if item.take("LIKE"):
            made.like = item.name()
        elif item.next in INDEXES and "(" in item.words:
            is_sure = is_sure and item.words[-1] == ")" and not item.tokens[-2].text.isdigit()
        elif not item.take(*CONSTRAINTS):
            columns.append(item.part())
    made.columns = columns if is_sure and not (made.like and columns) else None
