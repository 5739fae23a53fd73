"""Follows an application in cluster mode: submits it once, polls it, and kills it."""

import asyncio
import secrets
import time
from contextlib import suppress

from headrace.broker.handover import CLAIM, ENDED, WITHDRAWN
from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.clusters.following import (
    KILL_CHECKS,
    KILL_PAUSE,
    KILL_TIMEOUT,
    Follower,
)
from headrace_executor.clusters.rest_api import Unanswered
from headrace_executor.errors import JobError, JobLost
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.application import ApplicationOutput
from headrace_executor.spark.clusters.cluster_manager import Status
from headrace_executor.spark.clusters.handle import Handle, manager_of
from headrace_executor.spark.clusters.relayed_output import catch_up, store_state
from headrace_executor.spark.clusters.standalone import Standalone
from headrace_executor.spark.transcript import Transcript

INTENT, ID = "intent", "id"
UNCONFIRMED_TIMEOUT = 180.0
OUTPUT_TIMEOUT = 60.0
UNFINISHED = ("starting", "running")


class ApplicationFollower(Follower[Handle]):
    def __init__(self, context: Context, cluster: Cluster) -> None:
        super().__init__(context, cluster, handle := Handle.model_validate(context.work.handle))
        self._submission = handle.submission
        self._manager = manager_of(handle.cluster)
        self._read_before = handle.read
        context.masker.add(handle.secrets)

    async def poll(self) -> ApplicationOutput | Result:
        if not (self._handle.submitted or await self._submit()):
            return await self._poll_again(None)
        status = await self._status()
        transcript = await catch_up(self._context, self._handle)
        if status is None or status.phase in UNFINISHED or self._awaits_output(status, transcript):
            self._say_state(status)
            return await self._poll_again(transcript)
        transcript.close()
        self._say_state(status)
        if status.phase == "failed" and not self._handle.read:
            with suppress(JobError):
                transcript.feed(
                    "stderr", (await self._manager.log(self._submission)).encode() + b"\n"
                )
        await self._handover.put(ENDED, status.model_dump_json().encode())
        with suppress(JobError):
            await self._manager.tidy(self._submission)
        return self._output(status, transcript)

    async def cancel(self) -> Result:
        handle = self._handle
        handle.stopping_since = handle.stopping_since or time.time()
        is_idle = await self._handover.put(CLAIM, WITHDRAWN)  # then no driver can ever start
        self._submission.id = self._submission.id or await self._known_id()
        if self._submission.id is None:
            self._say("It was stopped before it started.")
            return Result()
        status = await self._kill()
        transcript = await catch_up(self._context, handle)
        self._say_state(status)
        if status and status.phase not in UNFINISHED:
            transcript.close()
            is_gone = (
                is_idle or self._manager.forgets_the_killed or "closed" in transcript.state.signs
            )
            if status.phase == "unknown" and not is_gone:
                raise JobLost(self._forgotten())
            return Result()
        if time.time() - handle.stopping_since > KILL_TIMEOUT:
            raise JobLost(f"{self._submission.id} was not seen to end. {handle.said}")
        return await self._poll_again(transcript)

    async def _submit(self) -> bool:
        """A manager that takes our id may be asked again. Another is asked at most once."""
        handle, submission = self._handle, self._submission
        if not submission.id and await self._status() is None:
            return False  # it can be submitted only once, so wait for the manager
        if submission.id or await self._handover.put(INTENT, secrets.token_bytes(16)):
            try:
                submission.id = await self._manager.submit(submission)
            except Unanswered as error:
                self._say(str(error))
                return False
            await self._handover.put(ID, submission.id.encode())
        elif found := await self._known_id():
            submission.id = found
        else:
            self._say("It may have been submitted. Waiting for its driver to report.")
            handle.waiting_since = handle.waiting_since or time.time()
            is_late = time.time() - handle.waiting_since > UNCONFIRMED_TIMEOUT
            if is_late and await self._handover.put(CLAIM, WITHDRAWN):
                raise JobLost("its submission was not confirmed. It has not run, and no longer can")
            return False
        handle.submitted, handle.waiting_since, submission.request = True, None, {}
        self._say(f"Submitted as {submission.id}.")
        return True

    async def _known_id(self) -> str | None:
        """The application's id, as it was stored or, failing that, as the driver reported it."""
        noted = await self._handover.get(ID) or (await self._handover.get(CLAIM)).partition(b" ")[2]
        return noted.decode() or None

    async def _status(self) -> Status | None:
        """None while the manager does not say, which is no reason to give up what is running."""
        if ended := await self._handover.get(ENDED):
            return Status.model_validate_json(ended)
        try:
            return await self._manager.status(self._submission)
        except JobError as error:
            self._say(str(error))
            return None

    async def _kill(self) -> Status | None:
        try:
            await self._manager.kill(self._submission)
        except JobError as error:
            self._say(str(error))
            await asyncio.sleep(KILL_CHECKS * KILL_PAUSE)
            return None
        for _ in range(KILL_CHECKS):
            if (status := await self._status()) and status.phase not in UNFINISHED:
                break
            await asyncio.sleep(KILL_PAUSE)
        return status

    def _awaits_output(self, status: Status, transcript: Transcript) -> bool:
        """YARN says that an application has succeeded before its driver has exited."""
        handle = self._handle
        if status.phase != "succeeded" or "closed" in transcript.state.signs:
            return False
        if handle.waiting_since is None or handle.read > self._read_before:
            handle.waiting_since = time.time()
        return time.time() - handle.waiting_since < OUTPUT_TIMEOUT

    def _output(self, status: Status, transcript: Transcript) -> ApplicationOutput:
        signs = transcript.state.signs
        if status.phase == "failed":
            detail = f": {status.detail}" if status.detail else ""
            cause = transcript.cause(f"it ended as {status.state}{detail}")
            if status.state == "ERROR" and not self._handle.read:
                cause += ". If the cluster cannot reach Headrace, set the Cluster's `headrace_url`"
            elif isinstance(self._manager, Standalone) and not self._handle.read:
                cause += " before it reached Headrace. Its log on the master's page says why"
            raise JobError(cause)
        if status.phase == "unknown" and not {"done", "closed"} <= signs:
            raise JobLost(self._forgotten())
        if "closed" not in signs:
            raise JobError("it ran, but the end of its output did not reach Headrace")
        return transcript.output()

    async def _poll_again(self, transcript: Transcript | None) -> Result:
        handle = self._handle
        if transcript and handle.read > self._read_before:
            await store_state(self._context, handle, transcript.state)
        return handle.result(None if handle.read else "starting")

    def _forgotten(self) -> str:
        return f"{self._manager.title} no longer knows {self._submission.id}"

    def _say_state(self, status: Status | None) -> None:
        if status:
            self._say(f"State: {status.state}" + (f" ({status.detail})" if status.detail else ""))
