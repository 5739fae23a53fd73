"""Decides what a page's response says: its rows, whether it is an error, and what follows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from headrace.definitions.ends.http_source import HttpSource
from headrace.definitions.problems import listed, quoted
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Page, Response, Scope
from headrace.templates.values.conversions import kind_of
from headrace_executor.errors import JobError
from headrace_executor.http import exact_json
from headrace_executor.http.exchange import Answer

NO_CONTENT = 204
LINK = re.compile(r'<([^>]*+)>((?:"[^"]*+"|[^<"]|(?!))*+)')
RELATIONS = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))', re.IGNORECASE)
SAYS_MORE = re.compile(
    r"(?i)(?:@?odata\.|__)?next[-_]?(?:page|records)?[-_]?(?:ur[il]|link|cursor|token|offset)?"
    r"|has[-_]?(?:more|next)(?:[-_]?page)?|continuation[-_]?token|more(?:[-_]?records)?"
)
SAYS_LAST = re.compile(r"(?i)is[-_]?last(?:[-_]?page)?|last|done|end_of_stream")
SAYS_TOTAL = re.compile(
    r"(?i)total[-_]?(?:count|size|results|items|records|rows|entries|elements)?|@odata\.count"
)
DEEPEST = 5
ABOUT_PAGES = re.compile(r"(?i)_?(?:meta(?:data)?|links|paging|pagination|page_?info|\w+_metadata)")


class BadPageError(JobError):
    """The response is no page. The server may yet give one."""


class Total(NamedTuple):
    """How many rows the API says that all pages have."""

    rows: int
    place: str


@dataclass(frozen=True, slots=True)
class Reading:
    rows: list[Any]
    has_more: bool = False
    link: str | None = None
    cursor: Any = None
    total: Total | None = None


def read_page(source: HttpSource, scope: Scope, page: Page, answer: Answer) -> Reading:
    if answer.status == NO_CONTENT and (page.number == 1 or source.counts_pages):
        return Reading([])
    if answer.invalid_in:
        raise BadPageError(f"its body has bytes that are not valid {answer.invalid_in}")
    try:
        body = exact_json.parse(answer.text)
    except ValueError as error:
        raise BadPageError(f"its body {error}") from None
    response = Response(status=answer.status, text=answer.text, headers=answer.headers, parsed=body)
    asking = Expressions(source, scope.model_copy(update={"page": page, "response": response}))
    if asking.holds("fail_if"):
        raise BadPageError("source.fail_if is true")
    rows = body if source.rows is None else asking.value("rows")
    if source.fail_if is None and (key := error_key(body, rows)):
        raise BadPageError(f"its {quoted(key)} reports an error (`fail_if` replaces this check)")
    if not isinstance(rows, list):
        raise BadPageError(why_no_rows(source, body, rows))
    reading = with_sequel(source, asking, Reading(rows), next_link(answer.headers))
    if not reading.has_more and source.more is None:
        # After the last row, many APIs still give a link or a cursor.
        only_flags = not rows and (page.number > 1 or source.counts_pages)
        linked = "Link header" if next_link(answer.headers) and not source.counts_pages else None
        if sign := linked or sign_of_more(body, rows, only_flags=only_flags):
            raise JobError(
                f"the source's keys lead to no further page, but its {sign} says that there is "
                "one. Set `next` or `cursor`. If no page follows, say so in `more`"
            )
    return replace(reading, total=total_in(body, rows))


class Expressions:
    def __init__(self, source: HttpSource, scope: Scope) -> None:
        self._source, self._renderer = source, Renderer(scope)

    def value(self, key: str) -> Any:
        try:
            return self._renderer.datum(getattr(self._source, key).strip())
        except TemplateError as error:
            raise BadPageError(f"source.{key}: {error}") from None

    def holds(self, key: str) -> bool | None:
        """None if the source has no such condition."""
        condition = getattr(self._source, key)
        try:
            return None if condition is None else self._renderer.condition(condition)
        except TemplateError as error:
            raise BadPageError(f"source.{key}: {error}") from None


def with_sequel(
    source: HttpSource, asking: Expressions, page: Reading, linked: str | None
) -> Reading:
    rows, more = page.rows, asking.holds("more")
    if more is False:
        return page
    if source.counts_pages:
        # A short page is not the last: a server may give fewer rows than were asked for.
        if rows or (more and "offset" not in source.page_names):
            return Reading(rows, has_more=True)
    elif source.cursor is not None:
        if (cursor := asking.value("cursor")) is not False and cursor not in (None, ""):
            return Reading(rows, has_more=True, cursor=cursor)
    elif link := linked if source.next is None else asking.value("next"):
        if not isinstance(link, str):
            raise JobError(f"source.next gives {kind_of(link)}, not a URL. Is it a `cursor`?")
        return Reading(rows, has_more=True, link=link.strip())
    if more:
        raise BadPageError("source.more is true, but nothing leads to the next page")
    return page


def next_link(headers: dict[str, str]) -> str | None:
    for url, parameters in LINK.findall(headers.get("link", "")):
        found = RELATIONS.search(parameters)
        if found and "next" in (found[1] or found[2] or "").lower().split():
            return str(url)
    return None


def error_key(body: Any, rows: Any) -> str | None:
    """The key by which a body reports an error in one of the usual ways."""
    for key, value in body.items() if isinstance(body, dict) else ():
        if (
            (key.lower() in ("error", "errors") and value and value is not rows)
            or (key.lower() in ("ok", "success") and value is False)
            or (key.lower() == "status" and value in ("error", "fail", "failed"))
        ):
            return str(key)
    return None


def facts_in(body: Any, rows: list[Any], within: str = "") -> Iterator[tuple[str, Any, str]]:
    """The keys beside the rows, and in the objects about paging: each with its value and place."""
    for key, value in body.items() if isinstance(body, dict) else ():
        yield key, value, quoted(key) + within
        if ABOUT_PAGES.fullmatch(key) or has(value, rows):
            yield from facts_in(value, rows, f" in {quoted(key)}{within}")


def has(value: Any, rows: list[Any], depth: int = DEEPEST) -> bool:
    members = value.values() if isinstance(value, dict) and depth else ()
    return any(each == rows or has(each, rows, depth - 1) for each in members)


def sign_of_more(body: Any, rows: list[Any], *, only_flags: bool) -> str | None:
    """A key by which a body says that pages follow, in one of the usual ways."""
    for key, value, place in facts_in(body, rows):
        if (SAYS_MORE.fullmatch(key) and (value is True or (value and not only_flags))) or (
            SAYS_LAST.fullmatch(key) and value is False
        ):
            return place
    return None


def total_in(body: Any, rows: list[Any]) -> Total | None:
    for key, value, place in facts_in(body, rows):
        if SAYS_TOTAL.fullmatch(key) and type(value) is int and value >= 0:
            return Total(value, place)
    return None


def why_no_rows(source: HttpSource, body: Any, rows: Any) -> str:
    what = "its body is" if source.rows is None else "source.rows gives"
    members = body.items() if isinstance(body, dict) else ()
    lists = [quoted(key) for key, value in members if isinstance(value, list)]
    hint = f". There is one in {listed(lists, 'and')}, for `rows` to name" if lists else ""
    return f"{what} {kind_of(rows)}, not a list{hint}"
