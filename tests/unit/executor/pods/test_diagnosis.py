"""What is said about a pod, for each status that a kubelet or the scheduler gives it."""

import pytest

from headrace_executor.clusters.pod_status import Pod
from headrace_executor.pods import diagnosis


def pod(deleted=False, **status):
    metadata = {"name": "p", "uid": "1"} | ({"deletionTimestamp": "now"} if deleted else {})
    return Pod.model_validate({"metadata": metadata, "status": status})


def with_container(name, **state):
    return pod(containerStatuses=[{"name": name, "state": state}])


@pytest.mark.parametrize(
    ("reason", "message", "is_final", "has_advice"),
    [
        ("ErrImagePull", 'failed to resolve reference "a/b:1": a/b:1: not found', True, False),
        ("ErrImagePull", "pull access denied, repository does not exist", True, True),
        ("ImagePullBackOff", "Back-off: ErrImagePull: 401 Unauthorized", True, True),
        ("InvalidImageName", "invalid reference format", True, False),
        ("ErrImagePull", "dial tcp: i/o timeout", False, False),
        ("ErrImagePull", "429 Too Many Requests", False, False),
        ("ImagePullBackOff", 'Back-off pulling image "a/b:1"', False, False),
        ("CreateContainerConfigError", 'secret "p" not found', False, False),
    ],
)
def test_only_what_waiting_cannot_mend_fails_at_once(reason, message, is_final, has_advice):
    waiting = {"reason": reason, "message": message}
    found = diagnosis.obstacle_of(with_container("job", waiting=waiting))
    assert message in found.text
    assert (found.is_final, "pull_secrets" in found.advice) == (is_final, has_advice)


def test_the_agents_image_is_not_taken_for_the_jobs():
    found = diagnosis.obstacle_of(with_container("agent", waiting={"reason": "ErrImagePull"}))
    assert found.text.startswith("the image of Headrace's agent could not be pulled")
    assert not diagnosis.obstacle_of(with_container("job", waiting={"reason": "ContainerCreating"}))


def test_a_disruption_counts_once_the_pod_is_really_ending():
    drain = [{"type": "DisruptionTarget", "status": "True", "message": "Eviction API: evicting"}]
    assert diagnosis.eviction_of(pod(phase="Running", conditions=drain)) is None
    ending = pod(deleted=True, phase="Running", conditions=drain)
    assert diagnosis.eviction_of(ending) == "its pod was evicted: Eviction API: evicting"
    rejected = pod(phase="Failed", reason="OutOfcpu", message="Node didn't have enough")
    assert (
        diagnosis.eviction_of(rejected) == "its pod was ended (OutOfcpu): Node didn't have enough"
    )


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ('exec: "/bin/sh": stat /bin/sh: no such file or directory', "The image needs /bin/sh"),
        ("exec /bin/sh: exec format error\n", "another processor than the node's"),
    ],
)
def test_a_container_that_cannot_start_says_what_its_image_lacks(message, advice):
    ended = with_container("job", terminated={"exitCode": 128, "message": message})
    assert diagnosis.why_job_did_not_start(ended).endswith(advice)
