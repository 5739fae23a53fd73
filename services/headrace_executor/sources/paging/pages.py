"""Asks an API for one page after another, and again for a page that fails."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Callable, Sequence
from datetime import timedelta
from typing import Any

import httpx

from headrace.definitions.ends.http_source import OF_THE_PAGE, HttpSource
from headrace.definitions.fields import format_duration
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.sections.http_request import HttpRequest
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Page, Scope
from headrace_executor.errors import JobError, TryLater
from headrace_executor.http import exact_json
from headrace_executor.http.exchange import Answer, Client, NetworkError, origin_of, same_origin
from headrace_executor.http.oauth import Tokens
from headrace_executor.http.request import Endpoint, parse_url
from headrace_executor.output.masking import Masker
from headrace_executor.sources.paging.responses import BadPageError, Reading, Total, read_page

LARGEST_PAGE = 32 * 1024 * 1024
LONGEST_SILENCE = 300.0
PAUSES = (0.5, 2.0, 5.0, 15.0, 40.0)
"""Between the tries of one page. Together they outlast a limit on requests per minute."""
MOST_ASKED_WAITS = 20
LONGEST_ASKED_WAIT = 3600
MOST_EMPTY_PAGES = 1000
BODY_IN_ERROR = 300


class Pages:
    def __init__(
        self,
        source: HttpSource,
        connection: Connection | None,
        scope: Scope,
        masker: Masker,
        say: Callable[[str], None],
        pauses: Sequence[float] = PAUSES,
    ) -> None:
        self._source, self._connection, self._scope = source, connection, scope
        self._masker, self._say, self._pauses = masker, say, pauses
        self._client = Client(largest=LARGEST_PAGE, silence=LONGEST_SILENCE)
        self._tokens = Tokens(connection, self._client, masker)
        self._seen: dict[bytes, int] = {}
        """The page of each request, and of each list of rows, by its digest."""
        self._other_origins: set[str] = set()
        self._totals: list[Total] = []
        """The least so far, and that of the last page."""

    async def read(self, watermark: Any = None) -> AsyncGenerator[list[Any]]:
        """The rows of each page."""
        page, link, empty = Page(watermark=watermark), None, 0
        async with self._client:
            while True:
                try:
                    reading, url = await self._patiently(page, link)
                    await asyncio.to_thread(self._refuse_repeats, page, link, reading.rows)
                    self._refuse_gaps(page, reading)
                    if (empty := 0 if reading.rows else empty + 1) > MOST_EMPTY_PAGES:
                        raise JobError(f"the last {MOST_EMPTY_PAGES:,} were empty too")
                    link = parse_url(reading.link, "its next link", url) if reading.link else None
                except JobError as error:
                    error.args = (f"page {page.number:,}: {error}",)
                    raise
                yield reading.rows
                if not reading.has_more:
                    return
                place = {"number": page.number + 1, "offset": page.offset + len(reading.rows)}
                page = page.model_copy(update=place | {"cursor": reading.cursor})

    async def _patiently(self, page: Page, link: httpx.URL | None) -> tuple[Reading, httpx.URL]:
        pauses, asked_waits = iter(self._pauses), 0
        while True:
            try:
                return await self._once(page, link)
            except (NetworkError, TryLater) as error:
                asked = error.seconds if isinstance(error, TryLater) else 0
                asked_waits += bool(asked)
                pause = asked if asked and self._pauses else next(pauses, None)
                if pause is None or asked > LONGEST_ASKED_WAIT or asked_waits > MOST_ASKED_WAITS:
                    raise
                wait = format_duration(timedelta(seconds=pause))
                self._say(f"Asking for page {page.number:,} again in {wait}: {error}")
                await asyncio.sleep(pause)

    async def _once(self, page: Page, link: httpx.URL | None) -> tuple[Reading, httpx.URL]:
        answer = await self._answer(page, link)
        if answer.status == httpx.codes.UNAUTHORIZED and self._tokens.discard():
            answer = await self._answer(page, link)
        if not httpx.codes.is_success(answer.status):
            message = self._with_body(f"{origin_of(answer.url)} answered {answer}", answer)
            may_pass = answer.is_transient or answer.retry_after
            raise TryLater(message, answer.retry_after) if may_pass else JobError(message)
        if not answer.whole:
            raise JobError(f"it is larger than {LARGEST_PAGE >> 20} MiB. Ask for smaller pages")
        try:
            reading = await asyncio.to_thread(read_page, self._source, self._scope, page, answer)
        except BadPageError as error:
            message = self._with_body(str(error), answer)
            # On the first page it is far more likely a mistake in the job, unless it was cut off.
            if page.number == 1 and not (answer.retry_after or looks_cut(answer.text)):
                raise JobError(message) from None
            raise TryLater(message, answer.retry_after) from None
        return reading, answer.url

    async def _answer(self, page: Page, link: httpx.URL | None) -> Answer:
        token = await self._tokens.current()
        endpoint = Endpoint(self._rendered(page), self._connection, self._masker, token)
        request = endpoint.request({"Accept": "application/json, */*;q=0.5"}, link)
        if link and not same_origin(endpoint.url, link):
            if (origin := origin_of(link)) not in self._other_origins:
                self._say(f"The next page is on {origin}, which gets no credentials")
            self._other_origins.add(origin)
        return await self._client.exchange(request, endpoint.private)

    def _rendered(self, page: Page) -> HttpRequest:
        renderer = Renderer(self._scope.model_copy(update={"page": page}))
        keys = {name: getattr(self._source, name) for name in HttpRequest.model_fields}
        del keys["connection"]
        given = {name: without_nulls(value, renderer) for name, value in keys.items()}
        request = renderer.fields(HttpRequest.model_construct(**given))
        self._masker.add(renderer.hidden)
        return request

    def _refuse_repeats(self, page: Page, link: httpx.URL | None, rows: list[Any]) -> None:
        asked = f"{link} {exact_json.written(page.cursor)}"
        signs = {} if self._source.counts_pages else {"link or cursor": asked}
        for what, text in (signs | ({"rows": repr(rows)} if rows else {})).items():
            digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
            if (first := self._seen.setdefault(digest, page.number)) != page.number:
                raise JobError(
                    f"it has the same {what} as page {first:,}. Check that the API knows the "
                    "request's parameters. If it marks its last page in another way, set `more`"
                )

    def _refuse_gaps(self, page: Page, reading: Reading) -> None:
        if total := reading.total:
            least, last = self._totals or (total, total)
            # Past the end, some APIs count nothing.
            has_fallen = 0 < total.rows < last.rows and page.offset < last.rows
            if self._source.counts_pages and has_fallen:
                raise JobError(
                    f"its {total.place} fell from {last.rows:,} to {total.rows:,}, so rows have "
                    "moved to pages that were already read. Run it again, or page by a cursor"
                )
            self._totals = [min(least, total) if reading.rows else least, total]
        if self._totals and not reading.has_more and self._source.more is None:
            least, count = self._totals[0], page.offset + len(reading.rows)
            if count < least.rows:
                raise JobError(
                    f"the paging ends after {count:,} of the {least.rows:,} rows that its "
                    f"{least.place} counts. Check how the source asks for the next page. If "
                    "that is no count of the rows, say in `more` when pages follow"
                )

    def _with_body(self, cause: str, answer: Answer) -> str:
        body = " ".join(answer.start(BODY_IN_ERROR, self._masker).split())
        return f"{cause}: {body}" if body else cause


def without_nulls(value: Any, renderer: Renderer) -> Any:
    """Leaves out the keys whose whole value is a cursor or watermark that is not there yet."""
    if isinstance(value, list):
        return [without_nulls(member, renderer) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without_nulls(member, renderer)
        for key, member in value.items()
        if not (isinstance(member, str) and OF_THE_PAGE.search(member))
        or renderer.datum(member) is not None
    }


def looks_cut(body: str) -> bool:
    """Without a length, a body that breaks off looks whole to HTTP."""
    text = body.strip()
    return not text or (text[0] in "[{" and text[0] + text[-1] not in ("[]", "{}"))
