"""Runs an `http` job, and follows the work that it starts."""

import hashlib
import time
from datetime import timedelta

import httpx
from pydantic import BaseModel

from headrace.definitions.fields import Language, format_duration
from headrace.definitions.jobs.http import HttpJob, Poll
from headrace.definitions.kinds.connection import Connection
from headrace.runs.retry import LONGEST_ASKED_WAIT
from headrace.templates.pieces import Reference, TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scanner import scan
from headrace.templates.scope import Response
from headrace_executor.errors import JobError, TryLater
from headrace_executor.http.connection_test import check_connection
from headrace_executor.http.exchange import Answer, Client, NetworkError, origin_of, same_origin
from headrace_executor.http.oauth import Tokens
from headrace_executor.http.request import ABSOLUTE, Endpoint, parse_url
from headrace_executor.output.results import text_output
from headrace_executor.runtime.context import Context, Result

BODY_IN_LOG = 4000
BODY_IN_ERROR = 500


class Handle(BaseModel):
    url: str
    seen: str = ""
    """A digest of the last answer, so that only changes are logged."""


class Call:
    def __init__(
        self, context: Context, client: Client, connection: Connection | None, token: str | None
    ) -> None:
        self._context, self._client = context, client
        self._written = written = context.job(HttpJob)
        self._job = context.rendered(written)
        self._endpoint = Endpoint(self._job, connection, context.masker, token)

    async def start(self) -> Result:
        context, started = self._context, time.monotonic()
        context.submit_log.say(self._request_line())
        endpoint, say = self._endpoint, context.run_log.say
        request = endpoint.request(
            {"Accept": "*/*", "Idempotency-Key": context.work.idempotency_key}
        )
        answer = await self._client.exchange(request, endpoint.private, self._expects, say)
        self._log(f"{answer} ({(time.monotonic() - started) * 1000:,.0f} ms)", answer)
        if not self._expects(answer.status):
            raise self._failure(f"{answer}, not {' or '.join(self._job.expect)}", answer)
        if self._job.poll is None:
            return self._returning(answer)
        try:
            url = self._poll_url(self._job.poll, answer)
        except TemplateError as error:
            raise self._failure(f"poll.url: {error}. The answer was {answer}", answer) from None
        context.submit_log.say(f"Polling {origin_of(url)} until the work is done.")
        return self._polling_on(Handle(url=str(url)), answer)

    async def poll(self, poll: Poll, handle: Handle) -> Result:
        request = httpx.Request("GET", handle.url, headers={"Accept": "*/*"})
        try:
            answer = await self._client.exchange(request, self._endpoint.private)
        except NetworkError as error:
            if self._changed(handle, str(error)):
                self._context.run_log.say(f"Poll: {error}")
            return Result(handle=handle.model_dump())
        if self._changed(handle, f"{answer}\n{answer.text}"):
            self._log(f"Poll: {answer}", answer)
        if not answer.is_transient and self._done(poll, answer):
            return self._returning(answer)
        return self._polling_on(handle, answer)

    def _polling_on(self, handle: Handle, answer: Answer) -> Result:
        if timedelta(seconds=answer.retry_after) > LONGEST_ASKED_WAIT:
            raise self._failure(f"the work is not done: {answer}", answer)
        return Result(handle=handle.model_dump(), retry_after=answer.retry_after)

    def _done(self, poll: Poll, answer: Answer) -> bool:
        # A 404 may mean "not yet", but only to a job that looks at the status.
        looks = "Response.status" in f"{poll.until} {poll.fail_if}"
        if answer.status >= 400 and not (looks or self._expects(answer.status)):
            if answer.retry_after:  # some servers limit the rate with a 403
                return False
            raise self._failure(f"the poll was answered with {answer}", answer)
        if poll.fail_if and self._holds("fail_if", poll.fail_if, answer):
            raise self._failure("the work has failed (poll.fail_if is true)", answer)
        return self._holds("until", poll.until, answer)

    def _holds(self, key: str, condition: str, answer: Answer) -> bool:
        try:
            return self._renderer_with(answer).condition(condition)
        except TemplateError as error:
            raise self._failure(f"poll.{key}: {error}. The answer was {answer}", answer) from None

    def _poll_url(self, poll: Poll, answer: Answer) -> httpx.URL:
        renderer, sent_to = self._renderer_with(answer), self._endpoint.url
        given = self._is_given_by_answer(poll.url)
        text = renderer.value(poll.url).text if given else renderer.render(poll.url, Language.URL)
        self._context.hide_rendered()
        if not given and (self._endpoint.has_connection or ABSOLUTE.match(text.strip())):
            return self._endpoint.resolve(text, "poll.url")
        url = parse_url(text.strip(), "poll.url", relative_to=sent_to)
        if given and not same_origin(sent_to, url):
            raise JobError(
                f"poll.url: the answer points to {origin_of(url)}, but the request went to "
                f"{origin_of(sent_to)}. Write the other host in poll.url, and refer only to the id"
            )
        return url

    def _is_given_by_answer(self, template: str) -> bool:
        pieces = scan(template.strip(), Language.URL, (), self._context.work.scope.variable_format)
        return len(pieces) == 1 and isinstance(pieces[0], Reference) and "Response." in template

    def _renderer_with(self, answer: Answer) -> Renderer:
        if not answer.whole:
            raise JobError("the answer is larger than 1 MiB, too large for poll's expressions")
        response = Response(status=answer.status, text=answer.text, headers=answer.headers)
        return self._context.use_response(response)

    def _expects(self, status: int) -> bool:
        return not {str(status), f"{status // 100}xx"}.isdisjoint(self._job.expect)

    def _request_line(self) -> str:
        job = self._job
        url = self._context.shown(self._written.url, job.url, Language.URL) or "/"
        query = "&".join(f"{key}={value}" for key, value in job.query.items())
        on = f' on "{job.connection}"' if job.connection else ""
        return f"{job.method} {url}{('&' if '?' in url else '?') if query else ''}{query}{on}"

    def _changed(self, handle: Handle, state: str) -> bool:
        before, handle.seen = handle.seen, hashlib.sha256(state.encode()).hexdigest()[:16]
        return before != handle.seen

    def _log(self, line: str, answer: Answer) -> None:
        self._context.run_log.say(
            f"{line}{retry_after_note(answer)}\n{answer.start(BODY_IN_LOG, self._context.masker)}"
        )
        if answer.invalid_in:
            self._context.run_log.say(
                f"The body has bytes that are not valid {answer.invalid_in}, which were replaced "
                "by U+FFFD. Its Content-Type should name its character set."
            )

    def _failure(self, cause: str, answer: Answer) -> JobError:
        body = " ".join(answer.start(BODY_IN_ERROR, self._context.masker).split())
        cause += retry_after_note(answer)
        return TryLater(f"{cause}: {body}" if body else cause, answer.retry_after)

    def _returning(self, answer: Answer) -> Result:
        output = text_output(answer.text.encode(), self._context.masker, whole=answer.whole)
        output.replaced |= answer.invalid_in is not None
        return Result(output)


def retry_after_note(answer: Answer) -> str:
    wait = timedelta(seconds=answer.retry_after)
    too_long = f", longer than the {format_duration(LONGEST_ASKED_WAIT)} that a job waits"
    past = too_long if wait > LONGEST_ASKED_WAIT else ""
    return f" (Retry-After: {format_duration(wait)}{past})" if wait else ""


async def run(context: Context) -> Result:
    if context.work.probe:
        return await check_connection(context)
    if context.action == "cancel":
        context.submit_log.say("No longer polling. HTTP has no way to stop the work itself.")
        return Result()
    job = context.job(HttpJob)
    connection = context.connection(job.connection) if job.connection else None
    async with Client() as client:
        try:
            token = await Tokens(connection, client, context.masker).current()
        except (NetworkError, TryLater) as error:
            if context.action != "poll":
                raise
            context.run_log.say(f"Poll: {error}")
            asked = error.seconds if isinstance(error, TryLater) else 0
            return Result(handle=context.work.handle, retry_after=asked)
        call = Call(context, client, connection, token)
        if context.action == "poll" and job.poll is not None:
            return await call.poll(job.poll, Handle.model_validate(context.work.handle))
        return await call.start()
