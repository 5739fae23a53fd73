import random
from datetime import UTC, datetime, timedelta

import pytest

from headrace.events.self_triggering import CERTAIN, Chain

INTERVAL = timedelta(seconds=30)
START = datetime(2027, 1, 4, tzinfo=UTC)


def simulate(looks, *, work, outside, writes):
    """Runs take `work` looks. Gives the chain, the runs that started and the files that wait."""
    chain, ends, waiting, started = Chain(), [], 0, 0
    for look in range(looks):
        now = START + look * INTERVAL
        arrived = (look in outside) + writes * ends.count(look)
        last = min(max(ends), look) if ends else None
        if arrived:
            waiting += arrived
            chain.note_arrival(now, INTERVAL, during_work=last == look)
        worked_at = None if last is None else START + last * INTERVAL
        if waiting and chain.allows_runs(now, INTERVAL, worked_at):
            ends += [look + work] * waiting
            started, waiting, chain.has_started = started + waiting, 0, True
    return chain, started, waiting


@pytest.mark.parametrize("work", [1, 2, 7])
def test_a_workflow_that_writes_its_own_files_is_held_for_good(work):
    chain, started, waiting = simulate(2000, work=work, outside={0}, writes=1)
    assert chain.is_loop and (started, waiting) == (CERTAIN, 1)


@pytest.mark.parametrize("seed", range(30))
def test_every_file_of_a_stream_that_keeps_its_workflow_busy_starts_a_run(seed):
    rng = random.Random(seed)
    period = rng.randint(1, 12)
    outside = set(range(0, rng.randint(1, 60) * period, period))
    chain, started, _ = simulate(1500, work=rng.randint(1, 15), outside=outside, writes=0)
    assert not chain.is_loop and started == len(outside)
