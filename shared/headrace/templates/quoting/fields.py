"""Checks the values in a header or a name, since neither has a way to escape them."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from headrace.definitions.fields import IDENTIFIER
from headrace.definitions.file_patterns import ANY_FOLDERS, escaped, pattern_fault
from headrace.definitions.kinds.file import NAMING, REMOTE, is_file_name, is_remote_path
from headrace.templates.quoting.holes import HOLE, Filling, filled

BLANKS = " \t"
CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# Servers disagree about the encoding of anything else.
HEADER_TEXT = re.compile(r"[\t -~]*")
LOGIN_OR_QUERY = re.compile(r"://[^/?#\s]*@|\?[^#\s]*")


def header(text: str, fillings: Sequence[Filling]) -> str:
    for filling in fillings:
        if not HEADER_TEXT.fullmatch(filling.value.text):
            raise filling.refusal(
                "holds a line break, a control character or a character beyond ASCII, which a "
                "header cannot carry. Send it in the query or the body"
            )
    result = filled(text.strip(BLANKS), (filling.value.text for filling in fillings))
    if result != result.strip(BLANKS):
        raise fillings[0 if result[0] in BLANKS else -1].refusal(
            "leaves white space at an end of the header, where HTTP drops it. Trim the value, "
            "check that it is not empty, or send it in the query or the body"
        )
    return result


def refuse_controls(filling: Filling) -> None:
    if CONTROL.search(filling.value.text):
        raise filling.refusal("holds a control character, which no name has")


def name(text: str, fillings: Sequence[Filling]) -> str:
    for filling in fillings:
        if filling.value.outside and not filling.value.chosen:
            raise filling.refusal(
                "comes from outside, so it cannot choose what a job uses. "
                "Make it a parameter with `choices`"
            )
        refuse_controls(filling)
    return filled(text, (filling.value.text for filling in fillings))


def requirement(text: str, fillings: Sequence[Filling]) -> str:
    """As in a name, but a value in a URL's login or query is percent-encoded."""
    name(text, fillings)
    encoded = {at for part in LOGIN_OR_QUERY.finditer(text) for at in range(*part.span())}
    holes = (at for at, character in enumerate(text) if character == HOLE)
    values = zip(holes, (filling.value.text for filling in fillings), strict=True)
    return filled(text, (quote(value, "*:") if at in encoded else value for at, value in values))


def file(text: str, fillings: Sequence[Filling]) -> str:
    """An outside value may name any uploaded file, or a path on the server that the author chose.

    A final `/`, which makes it a folder, must be the author's too.
    """
    result = filled(text, (filling.value.text for filling in fillings))
    if free := _free_in_path(text, fillings, result):
        named = result + "x" * text.endswith("/")
        if not (is_file_name(named) or is_remote_path(named)):
            raise free.refusal(f"gives no file's name. That is a path on S3 or SFTP, or {NAMING}")
    return result


def pattern(text: str, fillings: Sequence[Filling]) -> str:
    """As in a file's name, and an outside value stays text."""
    values = [(_is_free(each), each.value.text) for each in fillings]
    result = filled(text, (escaped(value) if is_free else value for is_free, value in values))
    if free := _free_in_path(text, fillings, result):
        meant = filled(text, ("x" if is_free else value for is_free, value in values))
        if _reach(result) != _reach(meant):
            raise free.refusal("comes from outside, so it cannot turn a name into a whole folder")
        if fault := pattern_fault(result):
            raise free.refusal(f"gives no file's name: it {fault}")
    return result


def _reach(text: str) -> tuple[bool, int]:
    return text.endswith("/"), text.split("/").count(ANY_FOLDERS)


def _is_free(filling: Filling) -> bool:
    return filling.value.outside and not filling.value.chosen


def _free_in_path(text: str, fillings: Sequence[Filling], result: str) -> Filling | None:
    """The first value that an outsider is free to choose. It may not choose the server."""
    start, first = "", None
    for before, filling in zip(text.split(HOLE), fillings, strict=False):
        refuse_controls(filling)
        start += before
        if _is_free(filling):
            first = first or filling
            if result.startswith(REMOTE) and "/" not in start.partition("://")[2]:
                raise filling.refusal(
                    "comes from outside, so it cannot choose a bucket or a host. "
                    "Write s3://BUCKET/REF or sftp://HOST/REF"
                )
        start += filling.value.text
    return first


def table(text: str, fillings: Sequence[Filling]) -> str:
    for filling in fillings:
        value = filling.value
        is_identifier = value.type == "identifier" and IDENTIFIER.fullmatch(value.text)
        if value.outside and not (value.chosen or is_identifier):
            raise filling.refusal(
                "comes from outside, so it cannot choose a table. "
                "Make it a parameter with `choices` or `type: identifier`"
            )
    return filled(text, (filling.value.text for filling in fillings))
