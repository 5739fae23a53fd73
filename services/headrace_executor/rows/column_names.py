"""Matches and quotes the names of columns. It is also copied into Spark applications."""

import unicodedata
from collections.abc import Sequence


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def meant_by(name: str, names: Sequence[str]) -> list[int]:
    """The indexes of exactly that name or, failing that, of those that differ in case, spaces or
    `_`.
    """
    return [index for index, each in enumerate(names) if each == name] or [
        index for index, each in enumerate(names) if folded(each) == folded(name)
    ]


def in_backticks(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def in_quotes(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
