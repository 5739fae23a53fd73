"""The manual builds as a site, and no link in it or in a README is broken."""

import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.manual import DOCS, MANUAL, PAGES, ROOT, name_of

CONFIG = ROOT / "zensical.toml"
LOADED_FROM_ELSEWHERE = re.compile(
    r"""<(?!a\b)\w+[^<>]*\b(?:src|href)=["']?(?:https?:)?//[^<>]*>"""
)


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links_of(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    return filter(None, (token.attrs.get("href") or token.attrs.get("src") for token in inline))


def anchors_of(page):
    """As a git host makes them. The site's own are checked when it is built."""
    tokens, seen = tokens_of(page), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children).lower()
            anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def broken_links(page):
    for link in links_of(page):
        scheme, host, path, _, anchor = urlsplit(link)
        if scheme or host:
            continue
        target = (page.parent / unquote(path)).resolve() if path else page
        if not target.exists():
            yield f"{link}: there is no such file"
        elif page.is_relative_to(DOCS) and not target.is_relative_to(DOCS):
            yield f"{link}: the site holds only docs/. Name the path in code instead"
        elif anchor and target.suffix == ".md" and unquote(anchor) not in anchors_of(target):
            yield f"{link}: there is no such heading"


def pages_in(entry):
    if isinstance(entry, str):
        return [entry]
    parts = entry.values() if isinstance(entry, dict) else entry
    return [page for part in parts for page in pages_in(part)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_of_a_page_lead_somewhere(page):
    broken = list(broken_links(page))
    assert not broken, "\n".join(broken)


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n\n[a](#a-b-c) [b](page.md#d) ![c](e.png) `[d](code.md)`\n")
    assert list(broken_links(page)) == [
        "page.md#d: there is no such heading",
        "e.png: there is no such file",
    ]


def test_the_navigation_lists_each_page_once():
    listed = pages_in(tomllib.loads(CONFIG.read_text())["project"]["nav"])
    assert sorted(listed) == sorted(str(page.relative_to(DOCS)) for page in MANUAL)


def test_the_site_builds_with_search_and_loads_nothing_from_other_hosts(tmp_path):
    shutil.copytree(DOCS, tmp_path / "docs")
    shutil.copy(CONFIG, tmp_path)
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    site = tmp_path / "site"
    assert "watermark" in (site / "search.json").read_text()
    pages = [page.read_text() for page in site.rglob("*.html")]
    assert len(pages) >= len(MANUAL)
    assert {tag for page in pages for tag in LOADED_FROM_ELSEWHERE.findall(page)} == set()
