"""A paged HTTP API as a source."""

import re
from collections.abc import Iterator
from typing import Annotated

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.database_source import ConnectedSource
from headrace.definitions.ends.end import EndKind, Load
from headrace.definitions.fields import Language, Text
from headrace.definitions.hints import Hint
from headrace.definitions.problems import Fault
from headrace.definitions.sections.http_request import HttpRequest
from headrace.definitions.template_fields import is_plain, templates_of

REQUEST_KEYS = ("url", "query", "headers", "json", "form", "body")
"""Their templates see `Page`."""
RESPONSE_KEYS = ("rows", "next", "cursor", "more", "fail_if")
"""Their templates see `Page` and `Response`."""
OF_THE_PAGE = re.compile(r"(?<![\w.])Page\s*\.\s*(\w+)")


class HttpSource(HttpRequest, ConnectedSource):
    about = EndKind("http", "an HTTP API", marks=("url", "rows"), job_keys=("incremental",))

    rows: Annotated[Text | None, Language.TEXT, Hint.MAIN] = None
    """The list of a page's rows, such as `#{Response.json.items}`. Default: the whole body."""
    next: Annotated[Text | None, Language.TEXT, Hint.MAIN] = None
    """The next page's URL, such as `#{Response.json.next}`. Default: that of the `Link` header."""
    cursor: Annotated[Text | None, Language.TEXT] = None
    """The next page's cursor, which the request refers to as `#{Page.cursor}`."""
    more: Annotated[Text | None, Language.CONDITION] = None
    """True while another page follows, such as `#{Response.json.has_more}`."""
    fail_if: Annotated[Text | None, Language.CONDITION] = None
    """True if a response is an error despite its status. Default: its body reports one."""

    @property
    def page_names(self) -> set[str]:
        """What its request reads of `Page`, such as `offset`."""
        texts = (text for path, text, _ in templates_of(self) if path[0] in REQUEST_KEYS)
        return {name for text in texts if not is_plain(text) for name in OF_THE_PAGE.findall(text)}

    @property
    def counts_pages(self) -> bool:
        """It asks for each page by its number or offset."""
        return self.cursor is None and bool(self.page_names & {"number", "offset"})

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        yield from self.request_faults(("source",), checker)
        if self.method not in ("GET", "POST"):
            message = f'reads with "method: {self.method}"'
            yield ("source", "method"), message, "A page may be asked for twice. Use GET or POST"
        for key in ("rows", "next", "cursor"):
            if (text := getattr(self, key)) is not None and "Response" not in text:
                advice = 'Write an expression in quotes, such as "#{Response.json.NAME}"'
                yield ("source", key), f'has a "{key}" that does not read the response', advice
        if "watermark" in self.page_names and not getattr(job, "incremental", None):
            advice = 'Name the field that it is taken from, as in "incremental: {column: id}"'
            yield ("source",), 'refers to Page.watermark, but has no "incremental"', advice
        if (self.cursor is not None) != ("cursor" in self.page_names):
            message = 'needs both "cursor" and a request that refers to Page.cursor, or neither'
            yield ("source",), message, 'For example, add query: {after: "#{Page.cursor}"}'
        elif self.next is not None and (self.cursor is not None or self.counts_pages):
            message = 'has "next", but its request also chooses the page'
            yield ("source", "next"), message, "Keep one way of paging"
