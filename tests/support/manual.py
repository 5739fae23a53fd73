"""The project's Markdown pages, and the blocks of code in them."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [
    *MANUAL,
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("examples/**/README.md")),
    ROOT / "benchmarks/README.md",
]
FENCED = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^\1```$")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int
    """That of the first line of `text`."""
    before: str
    """The last line above the block that is not blank."""


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for found in FENCED.finditer(text):
        line = text.count("\n", 0, found.start(3)) + 1
        before = text[: found.start()].rstrip().rpartition("\n")[2].strip()
        yield Block(found[2], dedent(found[3]), line, before)


def name_of(page):
    return str(page.relative_to(ROOT))
