"""The forms in which programs write a column. One pattern can then pass thousands of its cells.

The patterns mean the same to `re` and to RE2.
"""

import re
from collections.abc import Collection
from enum import Enum
from functools import cache

INTEGER = "-?(?:0|[1-9][0-9]{0,14})"
DATE = "[0-9]{4}-(?:0[1-9]|1[0-2])-[0-3][0-9]"
DATE_AND_TIME = DATE + r"[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?"


class Form(Enum):
    """Each has its pattern, and a cell that no form above it fits. Any may have NULLs too."""

    EMPTY = None, None
    WHOLE = INTEGER, "1"
    DIGITS = "[0-9]{1,40}", "01"
    FIXED = INTEGER + r"(?:\.[0-9]{1,5})?", "1.5"
    """It has too few decimals for any of them to be the noise of a float."""
    FRACTION = INTEGER + r"(?:\.[0-9]{1,24})?", "1.234567"
    SCIENTIFIC = INTEGER + r"(?:\.[0-9]{1,24})?(?:e[-+][0-9]{1,3})?", "1e-07"
    DAY = DATE, "2027-01-31"
    TIMESTAMP = DATE_AND_TIME, "2027-01-31 23:59:00"
    INSTANT = DATE_AND_TIME + "(?:Z|[-+][01][0-9](?::[0-5][0-9])?)", "2027-01-31 23:59:00Z"
    TEXT = None, "a"
    """Any text that is its cell as it stands."""
    ROUGH = None, " "
    """Nothing is known of its cells."""

    def __init__(self, pattern: str | None, example: str | None) -> None:
        self.pattern, self.example = pattern, example

    def fits(self, together: str) -> bool:
        """Whether the cells, as `joined` gives them, all have its pattern."""
        return self.pattern is not None and bool(repeated(self.pattern).fullmatch(together))


NUMERIC = (Form.FIXED, Form.FRACTION, Form.SCIENTIFIC)


@cache
def repeated(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern}\0|(?!))*+")


def joined(texts: Collection[str]) -> str:
    """So that one pattern can pass many cells."""
    text = "\0".join(texts) + "\0"
    return text if text.count("\0") == len(texts) else "?"
