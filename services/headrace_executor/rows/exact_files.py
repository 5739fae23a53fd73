"""The marks by which a CSV file or a workbook that Headrace wrote is known when it is read again.

Such a file has no title, total or note, and each of its values is exact. CSV has no place to say
so, but quotes that a name does not need mean nothing to other readers: `id,name,"amount"`.
"""

import re
from collections.abc import Sequence

WORKBOOK_COMMENT = b"Written by Headrace"
"""That of its zip archive, which a spreadsheet program drops when it saves the file."""
NEEDS_QUOTES = re.compile(r'[,"\r\n]|\A\Z')
NOT_A_LETTER = re.compile(r"\W")


def header_line(names: Sequence[str]) -> str:
    """Without its end. The plainest name has the quotes, as some programs quote the others."""
    free = [at for at, name in enumerate(names) if not NEEDS_QUOTES.search(name)]
    marked = min(reversed(free), key=lambda at: len(NOT_A_LETTER.findall(names[at])), default=None)
    return ",".join(
        name if at in free and at != marked else '"' + name.replace('"', '""') + '"'
        for at, name in enumerate(names)
    )
