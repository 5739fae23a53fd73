"""What a pod's follower does once a trouble has lasted for minutes."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from headrace.broker.handover import CLAIM, OUTCOME, STARTED, WITHDRAWN
from headrace.broker.messages import Outcome
from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.clusters.pod_status import Pod
from headrace_executor.clusters.rest_api import Unanswered
from headrace_executor.errors import JobLost
from headrace_executor.output.masking import Masker
from headrace_executor.pods import follower
from headrace_executor.pods.submission import PodHandle

CLUSTER = Cluster(kind="Cluster", name="c", master="k8s://https://k")
RUNS = {"running": {}}


class Attempt:
    """With a clock, a handover and a Kubernetes that the test sets."""

    def __init__(self, monkeypatch):
        self.now, self.stored, self.pods = 1.0, {}, AsyncMock()
        self.handle = PodHandle(cluster=CLUSTER, url="", uid="1").result(None).handle
        monkeypatch.setattr(follower, "Pods", lambda *_: self.pods)
        monkeypatch.setattr(follower, "time", SimpleNamespace(time=lambda: self.now))
        monkeypatch.setattr(follower, "asyncio", AsyncMock())

    async def get(self, name):
        return self.stored.get(name, b"")

    async def put(self, name, data):
        return self.stored.setdefault(name, data) == data

    def api_url(self, _):
        return "http://api"

    def shows(self, **states):
        statuses = [{"name": name, "state": state} for name, state in states.items()]
        pod = {"metadata": {"name": "p", "uid": "1"}, "status": {"containerStatuses": statuses}}
        self.pods.find.return_value = Pod.model_validate(pod)

    def does(self, action, after=0):
        """Its outcome, or None if it is to be polled again."""
        self.now += after
        context = Mock(action=action, handover=self, masker=Masker(), report_wait=AsyncMock())
        context.work.handle, context.assignment.attempt = self.handle, 1
        following = follower.PodFollower(context, Mock(memory=None), CLUSTER)
        result = asyncio.run(getattr(following, action)())
        if isinstance(result, Outcome):
            return result.result, result.error
        self.handle = result.handle
        return None


@pytest.fixture
def attempt(monkeypatch):
    return Attempt(monkeypatch)


def test_a_pod_that_cannot_reach_headrace_fails_and_can_then_never_start(attempt):
    attempt.shows(agent=RUNS, job=RUNS)
    assert [attempt.does("poll"), attempt.does("poll", after=100)] == [None, None]
    result, error = attempt.does("poll", after=100)
    assert (result, attempt.stored[STARTED]) == ("failed", WITHDRAWN)
    assert "reached Headrace at http://api. Set the Cluster's `headrace_url`" in error


def test_fetching_a_jobs_files_may_take_as_long_as_it_needs(attempt):
    attempt.shows(agent=RUNS, job=RUNS)
    assert attempt.does("poll") is None
    attempt.stored[CLAIM] = b"agent"
    assert attempt.does("poll", after=1000) is None


def test_a_pull_that_keeps_failing_is_reported_with_its_cause_and_not_its_back_off(attempt):
    attempt.shows(job={"waiting": {"reason": "ErrImagePull", "message": "i/o timeout"}})
    assert attempt.does("poll") is None
    attempt.shows(job={"waiting": {"reason": "ImagePullBackOff", "message": "Back-off"}})
    error = "its image could not be pulled: i/o timeout"
    assert attempt.does("poll", after=200) == ("failed", error)


def test_a_container_that_ends_before_the_script_has_started_fails_the_attempt(attempt):
    attempt.shows(agent=RUNS, job={"terminated": {"exitCode": 128}})
    assert attempt.does("poll") == ("failed", "its container could not start: exit status 128")


@pytest.mark.parametrize(
    ("result", "error"), [("succeeded", None), ("failed", "boom"), ("lost", "its pod was deleted")]
)
def test_an_outcome_counts_although_kubernetes_never_answers_again(attempt, result, error):
    attempt.pods.find.side_effect = attempt.pods.delete.side_effect = Unanswered("no answer")
    attempt.stored[STARTED] = b"yes"
    assert attempt.does("poll") is None
    left = Outcome(attempt=1, result=result, error=error and "boom")
    attempt.stored[OUTCOME] = left.model_dump_json().encode()
    assert attempt.does("poll", after=1000) is None
    assert attempt.does("poll", after=400) == (result, error)


def test_a_stop_is_unconfirmed_if_the_pod_never_goes(attempt):
    attempt.shows(agent=RUNS, job=RUNS)
    assert attempt.does("cancel") is None
    with pytest.raises(JobLost, match="is not yet gone"):
        attempt.does("cancel", after=400)


def test_a_script_that_succeeded_as_it_was_stopped_keeps_its_result(attempt):
    attempt.pods.find.return_value = None
    attempt.stored[OUTCOME] = Outcome(attempt=1, result="succeeded").model_dump_json().encode()
    assert attempt.does("cancel") == ("succeeded", None)
