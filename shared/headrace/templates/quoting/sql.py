"""Values in the SQL of the dialects besides Postgres."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from headrace.sqltext import dialects
from headrace.sqltext.dialect import Dialect, continued
from headrace.sqltext.lexer import content, tokens
from headrace.sqltext.tokens import Kind, Token
from headrace.templates.quoting import postgres
from headrace.templates.quoting.holes import HOLE, Edit, Filling, Syntax, edited, filled
from headrace.templates.quoting.postgres import reader, writer
from headrace.templates.quoting.postgres.reader import Use

# A string that these words lead to is run as SQL in its turn.
RUNS_A_STRING = re.compile(
    r"(?:EXECUTE IMMEDIATE|PREPARE \S+ FROM|EXEC(?:UTE)? \(|SP_EXECUTESQL(?: @ \w+ =)?"
    r"|OPENQUERY \( \S+ ,|(?<!\w)QUERY \((?: QUERY = >)?|OPEN \S+ FOR)(?: \(| CONCAT \(| N| _\w+)*$"
)
LOOKING_BACK = 8
UNUSUAL_SPACE = re.compile("[\u00a0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]")
# The ways in which a database that only its JDBC driver knows might read a script.
GUESSES = (dialects.UNKNOWN, dialects.HIVE_LIKE, dialects.MYSQL, dialects.DUCKDB)


@dataclass(frozen=True, slots=True)
class Place(reader.Place):
    in_running_comment: bool = False
    disputed: bool = False
    """The dialects that this one might be do not agree on what it stands in."""


def sql_syntax(dialect: Dialect) -> Syntax[Any]:
    return postgres.SYNTAX if dialect.postgres_syntax else syntax_for(dialect)


@cache
def syntax_for(dialect: Dialect) -> Syntax[Place]:
    return Syntax(
        partial(places, dialect),
        writer.as_code,
        partial(self_contained, dialect),
        partial(write, dialect),
        partial(spellings, dialect),
    )


def places(dialect: Dialect, text: str) -> list[Place]:
    found = list(read(dialect, text))
    if not dialect.is_guessed:
        return found
    readings = zip(found, *(read(guess, text) for guess in GUESSES), strict=True)
    return [replace(own, disputed=len(set(map(around, all_))) > 1) for own, *all_ in readings]


def around(place: Place) -> str:
    bare = place.token.kind in (Kind.WORD, Kind.COMMENT, Kind.UNCLOSED)
    return place.token.kind.value if bare else place.token.text[0]


def read(dialect: Dialect, text: str) -> Iterator[Place]:
    words: list[str] = []
    running = dynamic = False
    for token in tokens(text, dialect):
        if token.kind is Kind.SIGN and token.text.startswith("/*"):
            running = dialect.running_comments
        elif token.text == "/" and text[token.start - 1] == "*":
            running = False
        if token.kind in reader.STRINGS:
            dynamic = dynamic or bool(RUNS_A_STRING.search(" ".join(words[-LOOKING_BACK:])))
        elif token.text == ";" or token.keyword == "USING":
            dynamic = False
        elif token.text in (",", ")"):
            dynamic = dynamic and "CONCAT" in words[-LOOKING_BACK:]
        if HOLE in token.text:
            before, after = text[token.start - 1 : token.start], text[token.end : token.end + 1]
            use = Use.FOREIGN if dynamic else Use.DATA
            yield from [Place(token, use, before, after, "'", running)] * token.text.count(HOLE)
        if token.kind is not Kind.COMMENT:
            words.append(token.text if token.kind is Kind.SIGN else token.keyword or "?")


def self_contained(dialect: Dialect, code: str) -> bool:
    return places(dialect, f"{code} {HOLE}")[-1].token.kind is Kind.WORD


def write(dialect: Dialect, text: str, found: Sequence[Place], fillings: Sequence[Filling]) -> str:
    if dialect.changes_spaces:
        check_spaces(dialect, text, fillings)
    if dialect.keeps_escapes or (
        dialect.quoting_settings and re.search(dialect.quoting_settings, text)
    ):
        check_needs_no_escape(dialect, found, fillings)
    edits, at = [], 0
    while at < len(found):
        place, token = found[at], found[at].token
        own = list(fillings[at : (at := at + token.text.count(HOLE))])
        new = token_with(dialect, place, own)
        # A server that is older than such a comment asks for passes over it, quotes and all.
        if place.in_running_comment and marks_in(new) != marks_in(token.text):
            raise own[0].refusal("stands in a /*! comment, which its /* or */ would upset")
        edits.append(Edit(token.start, token.end, new))
    return edited(text, edits)


def check_spaces(dialect: Dialect, text: str, fillings: Sequence[Filling]) -> None:
    """Some comments and escapes make the database lose track of where its strings are."""
    spaced = next((each for each in fillings if UNUSUAL_SPACE.search(each.value.text)), None)
    for token in tokens(text, dialect) if spaced else ():
        in_comment = token.text.startswith("/*") and re.search("['\"$]|--", token.text)
        if spaced and (in_comment or (token.kind is Kind.ESCAPE_STRING and "\\'" in token.text)):
            raise spaced.refusal(
                f"holds an unusual space, which {dialect.title} would change, since a /* comment "
                "holds a quote or a string holds \\'. Use a -- comment, and write a quote as ''"
            )


def check_needs_no_escape(
    dialect: Dialect, found: Sequence[Place], fillings: Sequence[Filling]
) -> None:
    for place, filling in zip(found, fillings, strict=True):
        text, opener = filling.value.text, place.token.text[0]
        changed = opener in dialect.string_quotes and dialect.escaped(text, opener) != text
        if changed or place.token.kind is Kind.DOLLAR_STRING:
            raise filling.refusal(
                "needs an escape, which Spark does not read under escapedStringLiterals or "
                "doubleQuotedIdentifiers. Remove that setting, and write patterns as r'…'"
            )


def marks_in(text: str) -> tuple[int, int]:
    return text.count("/*"), text.count("*/")


def token_with(dialect: Dialect, place: Place, fillings: list[Filling]) -> str:
    token = place.token
    texts = [filling.without_nul("SQL") for filling in fillings]
    if place.use is Use.FOREIGN:
        writer.check_inert(fillings)
    if dialect.is_guessed:
        check_undisputed(place, fillings)
    match token.kind:
        case Kind.WORD:
            if {place.before, place.after} & {"`", "@"} and token.text == HOLE:
                raise fillings[0].refusal(
                    "touches ` or @, which it could change. Put a space between"
                )
            return writer.bare(place, fillings, limited=False)
        case Kind.DOLLAR_STRING if dialect.dollar_code and token.text[0] == "$":
            writer.check_inert(fillings)
            return filled(token.text, texts)
        case Kind.DOLLAR_STRING if dialect.raw_strings:
            string = dialect.quote_text(filled(content(token), texts))
            return writer.apart(place) + string + " " * (place.after == "'")
        case Kind.DOLLAR_STRING:
            prefix = "N" if token.text[0] in "nN" else writer.apart(place)
            return prefix + dialect.quote_text(filled(content(token), texts))
        case Kind.ESCAPE_STRING:
            writer.check_escapes(writer.ESCAPE, token.text, fillings)
            return filled(token.text, (text.translate(writer.ESCAPES) for text in texts))
        case Kind.STRING | Kind.QUOTED_NAME:
            return quoted(dialect, place, fillings)
    raise fillings[0].refusal("stands in a quote or comment that is never closed. Close it")


def quoted(dialect: Dialect, place: Place, fillings: list[Filling]) -> str:
    token, texts = place.token, [filling.value.text for filling in fillings]
    opener = token.text[0]
    if opener in dialect.escaping_quotes:
        writer.check_escapes(writer.ESCAPE, token.text, fillings)
    for filling in fillings:
        if place.before == "&" and "\\" in filling.value.text:
            raise filling.refusal("holds a backslash, which U&'…' reads as an escape. Drop the U&")
        national_text = dialect.narrow_n_strings and place.before in ("N", "n")
        if national_text and max(filling.value.text, default="") > "\uffff":
            raise filling.refusal("holds a character that N'…' would turn into ?. Drop the N")
        if opener in dialect.unescapable_quotes and "]" in filling.value.text:
            raise filling.refusal(
                f'holds ], which {dialect.title} cannot escape in [ ]. Write "REF"'
            )
    result = filled(token.text, (dialect.escaped(text, opener) for text in texts))
    if dialect.needs_n_strings and token.kind is Kind.STRING:
        return national(place, token, texts, dialect)
    if dialect.is_guessed and result.count("${") > token.text.count("${"):
        raise fillings[0].refusal("makes a ${, which Hive and its kin would fill in themselves")
    return result


def national(place: Place, token: Token, texts: list[str], dialect: Dialect) -> str:
    """Without N, the server turns what its code page lacks into other characters, even quotes."""
    own = re.sub(r"\\\r?\n", "", token.text) if any("\\" in t or "\n" in t for t in texts) else None
    result = filled(own or token.text, (dialect.escaped(text, "'") for text in texts))
    plain = place.before in ("N", "n") or all(text.isascii() for text in texts)
    return ("" if plain else f"{writer.apart(place)}N") + (continued(result) if own else result)


def check_undisputed(place: Place, fillings: list[Filling]) -> None:
    """A value must mean the same to every dialect that this one might be."""
    opener = "" if place.token.kind is Kind.WORD else place.token.text[0]
    for filling in fillings:
        if not filling.guarded or filling.value.chosen:
            continue
        text = filling.value.text
        if place.disputed and not writer.DIGITS.fullmatch(text):
            raise filling.refusal(
                f"{filling.origin}, and databases differ on whether it stands in a string here. "
                "This one's dialect is not known: remove the \\' or # or $$ that comes before it"
            )
        if opener and (opener in text or "\\" in text or "\\" + HOLE in place.token.text):
            raise filling.refusal(
                f"{filling.origin} and holds or follows a backslash, or holds {opener}, which "
                "databases read in different ways, and this one's dialect is not known. "
                "Give the parameter `choices`, or pass the value in Base64"
            )


def spellings(dialect: Dialect, text: str) -> list[str]:
    return [dialect.escaped(text, opener) for opener in dialect.string_quotes + dialect.name_quotes]
