"""Which column does a name mean? The executor asks this too."""

import unicodedata
from collections.abc import Sequence


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def meant_by(name: str, names: Sequence[str]) -> list[int]:
    """Those of just that name, or else those that differ in case, spaces or `_`."""
    return [index for index, each in enumerate(names) if each == name] or [
        index for index, each in enumerate(names) if folded(each) == folded(name)
    ]


def in_backticks(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def in_quotes(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
