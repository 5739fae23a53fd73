"""Follows a script job's pod: makes it once, says why it waits, and removes it when it is over."""

import asyncio
import time
from typing import Literal

from headrace.broker.handover import (
    CLAIM,
    ENDED,
    OUTCOME,
    STARTED,
    SUBMIT_LOG,
    WITHDRAWN,
    numbered,
)
from headrace.broker.messages import Outcome
from headrace.definitions.jobs.job import ProcessJob
from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.clusters.following import KILL_CHECKS, KILL_PAUSE, KILL_TIMEOUT, Follower
from headrace_executor.clusters.kubernetes import OverQuota, Pods
from headrace_executor.clusters.pod_status import Pod
from headrace_executor.clusters.rest_api import Unanswered
from headrace_executor.errors import JobError, JobLost
from headrace_executor.output.results import bounded_error
from headrace_executor.pods import diagnosis
from headrace_executor.pods.diagnosis import Obstacle
from headrace_executor.pods.manifest import AGENT, JOB, JOB_LABEL
from headrace_executor.pods.submission import PodHandle
from headrace_executor.runtime.api_client import LONGEST_PAUSE
from headrace_executor.runtime.context import Context, Result

USUAL_DELAY, STUCK_TIMEOUT = 15.0, 180.0
RUNNING = "it runs in its pod"
URL_ADVICE = "Set the Cluster's `headrace_url` to an address that its pods can reach"


class PodFollower(Follower[PodHandle]):
    def __init__(self, context: Context, job: ProcessJob, cluster: Cluster) -> None:
        super().__init__(context, cluster, PodHandle.model_validate(context.work.handle))
        self._pods = Pods(self._handle.cluster, self._handle.url)
        self._name = context.work.name
        self._memory = job.memory

    async def poll(self) -> Result | Outcome:
        if not (ending := await self._stored(ENDED)):
            found = await self._make_pod() or await self._look()
            if isinstance(found, str):
                await self._copy_submit_log()
                return await self._poll_again(found)
            await self._handover.put(ENDED, (ending := found).model_dump_json().encode())
        # An agent leaves its outcome only when the script is gone.
        is_idle = await self._stored(OUTCOME) or await self._withdraw()
        problem = await self._remove(wait=not is_idle)
        await self._copy_submit_log()
        self._handle.removing_since = self._handle.removing_since or time.time()
        if problem and time.time() - self._handle.removing_since < KILL_TIMEOUT:
            return await self._poll_again(problem)
        if problem:
            self._say(f"Its pod is left behind: {problem}.")
        return await self._success() or ending

    async def cancel(self) -> Result | Outcome:
        handle = self._handle
        handle.stopping_since = handle.stopping_since or time.time()
        has_not_started = await self._withdraw()
        problem = await self._remove(wait=True)
        await self._copy_submit_log()
        if problem and time.time() - handle.stopping_since > KILL_TIMEOUT:
            raise JobLost(problem)
        if problem:
            return await self._poll_again(problem)
        ending = await self._success() or await self._stored(ENDED)
        if ending and ending.result != "lost":
            return ending
        self._say("Its pod is gone.")
        why = f"it had not started: {handle.waits_for}" if handle.waits_for else None
        return self._outcome("stopped", why if has_not_started else None)

    async def _make_pod(self) -> str | None:
        """Gives what it has to wait for."""
        handle = self._handle
        try:
            if handle.uid or await self._handover.get(CLAIM):
                return None
            if earlier := await self._remove_earlier():
                return f"it waits until the pod of an earlier attempt, {earlier}, is gone"
            pod = await self._pods.create(handle.manifest, handle.ticket)
        except OverQuota as error:
            return f"it waits for room in its namespace: {error}"
        except Unanswered as error:
            return str(error)
        handle.uid, handle.manifest, handle.ticket = pod.metadata.uid, {}, ""
        return None

    async def _remove_earlier(self) -> str | None:
        """Gives the name of one that is still there. A late poll must spare later attempts."""
        same_job = await self._pods.labelled(JOB_LABEL, self._context.work.idempotency_key)
        names = {pod.metadata.name for pod in same_job} | set(self._handle.supersedes)
        left = []
        for name in sorted(each for each in names if attempt_in(each) < attempt_in(self._name)):
            await self._pods.delete(name)
            left += [name] if await self._pods.find(name) else []
        self._handle.supersedes = left
        return left[0] if left else None

    async def _look(self) -> Outcome | str:
        """How the attempt ends, or else where it stands."""
        if success := await self._success():
            return success
        try:
            pod = await self._own_pod()
            # Read after the pod, or an agent that has just ended would seem to have left none.
            outcome = await self._stored(OUTCOME)
            if outcome and outcome.result == "failed" and await self._has_started():
                pod = await self._with_job_ended(pod)
        except JobError as error:
            if not (outcome := await self._stored(OUTCOME)):
                return str(error)
            pod = None  # the agent's word is enough
        if outcome and outcome.result == "succeeded":
            return outcome
        if pod and (cause := diagnosis.eviction_of(pod)):
            return self._outcome("lost", cause)
        if pod and outcome and (cause := diagnosis.out_of_memory(pod, self._memory)):
            return self._outcome("failed", cause)
        if outcome and outcome.result == "failed":
            return outcome
        if outcome or not pod or pod.metadata.deletion_timestamp:
            return self._outcome("lost", diagnosis.DELETED)
        if cause := diagnosis.why_agent_ended(pod):
            return self._outcome("failed" if await self._withdraw() else "lost", cause)
        return RUNNING if await self._has_started() else await self._look_before_start(pod)

    async def _look_before_start(self, pod: Pod) -> Outcome | str:
        handle = self._handle
        if (cause := diagnosis.why_job_did_not_start(pod)) and await self._withdraw():
            return self._outcome("failed", cause)
        if not (obstacle := await self._obstacle(pod)):
            handle.obstacle, handle.stuck_since = "", None
            return diagnosis.why_pending(pod)
        if not (obstacle.is_vague and handle.obstacle):
            handle.obstacle = obstacle.text
        handle.stuck_since = handle.stuck_since or time.time()
        if obstacle.is_usual and time.time() - handle.stuck_since < USUAL_DELAY:
            return "its pod is starting"
        if not obstacle.is_final:
            if time.time() - handle.stuck_since < STUCK_TIMEOUT:
                return handle.obstacle
            await asyncio.sleep(2 * LONGEST_PAUSE)  # if the api was down, the agent tries again
            if not await self._obstacle(pod):
                return diagnosis.why_pending(pod)
        error = ". ".join(filter(None, (handle.obstacle, obstacle.advice)))
        return self._outcome("failed", error) if await self._withdraw() else RUNNING

    async def _obstacle(self, pod: Pod) -> Obstacle | None:
        if obstacle := diagnosis.obstacle_of(pod):
            return obstacle
        if not pod.container(AGENT).is_running or await self._handover.get(CLAIM):
            return None
        url = self._handover.api_url(self._handle.cluster.headrace_url)
        return Obstacle(f"its pod has not yet reached Headrace at {url}", URL_ADVICE, is_usual=True)

    async def _own_pod(self) -> Pod | None:
        pod = await self._pods.find(self._name)
        return pod if pod and self._handle.uid in (None, pod.metadata.uid) else None

    async def _with_job_ended(self, pod: Pod | None) -> Pod | None:
        """Only Kubernetes knows whether memory ran out, and it hears after the agent."""
        for _ in range(2 * KILL_CHECKS):
            if not pod or pod.container(JOB).ended or diagnosis.eviction_of(pod):
                break
            await asyncio.sleep(KILL_PAUSE)
            pod = await self._own_pod()
        return pod

    async def _remove(self, *, wait: bool) -> str | None:
        """Gives the reason if the pod could not be deleted or, with `wait`, is still there."""
        try:
            await self._pods.delete(self._name)
            for _ in range(KILL_CHECKS):
                if not (wait and await self._pods.find(self._name)):
                    return None
                await asyncio.sleep(KILL_PAUSE)
        except JobError as error:
            await asyncio.sleep(KILL_CHECKS * KILL_PAUSE)
            return str(error)
        return f"its pod {self._name} is being deleted, and is not yet gone"

    async def _withdraw(self) -> bool:
        """True if the script has not started. Then it never can."""
        return await self._handover.put(STARTED, WITHDRAWN)

    async def _has_started(self) -> bool:
        return await self._handover.get(STARTED) not in (b"", WITHDRAWN)

    async def _stored(self, name: str) -> Outcome | None:
        data = await self._handover.get(name)
        return Outcome.model_validate_json(data) if data else None

    async def _success(self) -> Outcome | None:
        outcome = await self._stored(OUTCOME)
        return outcome if outcome and outcome.result == "succeeded" else None

    def _outcome(self, result: Literal["failed", "lost", "stopped"], error: str | None) -> Outcome:
        attempt, masker = self._context.assignment.attempt, self._context.masker
        error = error and bounded_error(error, masker)
        return Outcome(attempt=attempt, result=result, error=error, for_good=True)

    async def _copy_submit_log(self) -> None:
        while part := await self._handover.get(numbered(SUBMIT_LOG, self._handle.read)):
            self._context.submit_log.say(part.decode())
            self._handle.read += 1

    async def _poll_again(self, reason: str) -> Result:
        line = f"{reason[0].upper()}{reason[1:].rstrip('.')}."
        if line != self._handle.said:
            await self._context.report_wait(bounded_error(reason, self._context.masker))
        self._say(line)
        if self._context.action == "poll":
            self._handle.waits_for = reason
        # In a continuous workflow, a stage brings back the timeout on starting.
        is_running = reason == RUNNING or await self._has_started()
        return self._handle.result(None if is_running else "starting")


def attempt_in(name: str) -> int:
    return int(name.rpartition("-")[2])
