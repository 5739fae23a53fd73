import pytest

from headrace.runs.run import WHOLE
from headrace_api.executors.artifact_precedence import Clash, Offer, winners

DIAMOND = {"top": [], "left": ["top"], "right": ["top"], "bottom": ["left", "right"]}


def offer(job, path="f", item=WHOLE):
    return Offer(job, item, path, "key", 0, 1, False)


@pytest.mark.parametrize(
    ("jobs", "winner"),
    [("top left", "left"), ("bottom top", "bottom"), ("left bottom right top", "bottom")],
)
def test_the_job_that_comes_after_all_the_others_wins(jobs, winner):
    assert winners(map(offer, jobs.split()), DIAMOND) == [offer(winner)]


@pytest.mark.parametrize(
    ("offers", "told"),
    [
        ([offer("top"), offer("left"), offer("right")], 'job "left" and job "right" have both'),
        ([offer("top", item=0), offer("top", item=3)], 'item 0 of job "top" and item 3 of'),
        ([offer("top", "f/a/b"), offer("left")], '"f" is a file of job "left", and a folder'),
    ],
)
def test_nothing_is_picked_between_unrelated_ones(offers, told):
    with pytest.raises(Clash, match=told):
        winners(offers, DIAMOND)
