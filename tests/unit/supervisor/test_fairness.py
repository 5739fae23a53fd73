import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from headrace_supervisor.connection_limits.fairness import Claim, share_out

LANE = ("default", "sql")
START = datetime(2030, 1, 1, tzinfo=UTC)


def claim(number, connections, *, started=None, priority=0, queue=LANE):
    started_at = None if started is None else START + timedelta(seconds=started)
    names = connections and list(connections)
    return Claim(number, priority, queue, names, START + timedelta(seconds=number), started_at)


def chosen(limits, running, *waiting):
    return share_out(limits, running, waiting, {LANE})


def test_places_go_by_priority_and_then_age():
    waiting = claim(3, "a"), claim(2, "ax"), claim(4, "a", priority=1), claim(1, "a", priority=-1)
    assert chosen({"a": 3}, [claim(0, "a", started=0)], *waiting) == {4: {"a": 3}, 2: {"a": 3}}


def test_an_attempt_that_lacks_one_connection_takes_no_other():
    running = [claim(0, "a", started=0)]
    assert chosen({"a": 1, "b": 1}, running, claim(1, "ab"), claim(2, "b")) == {2: {"b": 1}}


def test_one_place_is_kept_for_an_attempt_that_only_later_ones_hold_up():
    running = [claim(3, "b", started=3)]
    waiting = claim(1, "ab"), claim(2, "ab"), claim(4, "a"), claim(5, "a")
    assert list(chosen({"a": 2, "b": 1}, running, *waiting)) == [4]


def test_an_attempt_that_no_executor_would_take_holds_nothing():
    gpu = ("gpu", "sql")
    waiting = claim(1, "a", queue=gpu), claim(2, "a", queue=gpu), claim(3, "a")
    assert chosen({"a": 1}, [], *waiting) == {1: {}, 3: {"a": 1}}


def test_a_running_attempt_whose_connections_are_unknown_counts_against_all():
    assert chosen({"a": 1}, [claim(0, None, started=0)], claim(1, "a")) == {}


@pytest.mark.parametrize("seed", range(20))
def test_under_endless_demand_no_limit_is_passed_and_nobody_starves(seed):
    dice = random.Random(seed)
    limits = {name: dice.randint(1, 3) for name in "abc"}
    waiting, running, ends = {}, {}, {}
    for now in range(300):
        running = {n: each for n, each in running.items() if ends[n] > now}
        waiting[now] = claim(now, "abc" if now == 20 else dice.sample("abc", 1 + (now % 9 == 0)))
        for number in share_out(limits, running.values(), waiting.values(), {LANE}):
            running[number] = waiting.pop(number)._replace(started_at=claim(now, "").queued_at)
            ends[number] = now + dice.randint(3, 12)
        used = Counter(name for each in running.values() for name in each.connections)
        assert all(used[name] <= limit for name, limit in limits.items())
    assert min(waiting, default=300) > 20
