"""Lines and columns: coloured at a terminal, and plain and whole in a pipe."""

import sys
from collections.abc import Collection, Sequence

from rich.console import Console
from rich.text import Text

from headrace_cli.terminal.text import escape_controls, one_line

Cell = str | Text

GAP = 2
NARROWEST = 12  # less than this of a cropped column says nothing
WIDEST_PADDING = 64  # one huge cell must not pad every other row


def styled(text: object, style: str = "") -> Text:
    """Rich reads no markup in a `Text`."""
    return Text(escape_controls(text), style)


def terminal() -> Console | None:
    return Console() if sys.stdout.isatty() else None


def show(*lines: Cell, crop: bool = False) -> None:
    texts = [styled(line) if isinstance(line, str) else line for line in lines]
    if console := terminal():
        for text in texts if crop else ():
            text.truncate(console.width, overflow="ellipsis")
        # The terminal wraps long lines, so that a command that is copied stays in one piece.
        with console.capture() as captured:
            for text in texts:
                console.print(text, soft_wrap=True)
        sys.stdout.write(captured.get())
    else:
        sys.stdout.writelines(f"{text.plain}\n" for text in texts)
    sys.stdout.flush()


def columns(
    rows: Sequence[Sequence[Cell]], right: Collection[int] = (), room: int | None = None
) -> list[Text]:
    """A line for each row, without columns that are empty or would only just begin in `room`."""
    cells = [[Text(one_line(c)) if isinstance(c, str) else c for c in row] for row in rows]
    widths = [
        min(max(cell.cell_len for cell in column), WIDEST_PADDING)
        for column in zip(*cells, strict=True)
    ]
    while room and len(widths) > 1:
        if sum(widths[:-1]) + GAP * (len(widths) - 1) + min(widths[-1], NARROWEST) <= room:
            break
        widths.pop()
    lines = []
    for row in cells:
        line = Text()
        for index, (cell, width) in enumerate(zip(row, widths, strict=False)):
            padding = " " * (width - cell.cell_len)
            line.append(padding * (index in right)).append_text(cell)
            line.append(padding * (index not in right) + " " * (GAP if width else 0))
        line.rstrip()
        lines.append(line)
    return lines
