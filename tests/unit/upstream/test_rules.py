"""The rules of `upstream`, on a simulated installation whose steps come in any order."""

import itertools
import random
import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from headrace.upstream.backfill import plan_runs
from headrace.upstream.decide import Dependant, Situation, Work, due_work
from headrace.upstream.graph import StartGraph
from headrace.upstream.inputs import MOST_LISTED, Arrival, InputState, RunFacts

START = datetime(2027, 1, 1, tzinfo=UTC)


def day(number):
    return START - timedelta(days=100 - number)


@dataclass
class Run:
    facts: RunFacts
    plan_time: datetime
    writes: int
    waits_for: str | None = None


@dataclass
class World:
    """Each workflow writes a table of its own name, once for each of its jobs."""

    sources: dict[str, list[str]]
    any_of: set[str] = field(default_factory=set)

    def __post_init__(self):
        self.clock, self.graph = itertools.count(1), StartGraph()
        self.dependants = {
            name: Dependant(
                name, {each: InputState() for each in own}, START, name not in self.any_of
            )
            for name, own in self.sources.items()
            if own
        }
        for name, own in self.sources.items():
            for source in own:
                self.graph.add_source(name, source, source)
        self.open, self.queue, self.starts, self.refusals = [], [], [], []
        self.sent, self.jobs = Counter(), Counter()

    def now(self):
        return START + timedelta(seconds=next(self.clock))

    def run(self, name, plan_time=START, writes=1, waits_for=None, **facts):
        facts = {"origin": self.now(), "path": frozenset([name])} | facts
        self.open.append(Run(RunFacts(uuid.uuid4(), name, **facts), plan_time, writes, waits_for))
        return self.open[-1]

    def write(self, run):
        at, run.writes = self.now(), run.writes - 1
        for name, own in self.sources.items():
            if run.facts.workflow in own:
                self.sent[name, run.facts.workflow] += 1
                arrival = Arrival(next(self.clock), at, run.plan_time, run.facts, "job", 1)
                self.queue.append((name, arrival))

    def finish(self, run):
        while run.writes:
            self.write(run)
        self.open.remove(run)
        return self.turn()

    def turn(self, due=()):
        for name, arrival in self.queue:
            refusal = self.dependants[name].receive(arrival.run.workflow, arrival)
            self.refusals += filter(None, [refusal])
        self.queue = []
        work = [
            Work(run.facts.workflow, run.facts.origin, "run", run.facts.id)
            for run in self.open
            if run.facts.origin and run.facts.counts
        ]
        waits = {run.facts.workflow: [run.waits_for] for run in self.open if run.waits_for}
        situation = Situation(self.graph, [*work, *due, *due_work(self.dependants.values())], waits)
        for name, dependant in self.dependants.items():
            dependant.has_room = not any(run.facts.workflow == name for run in self.open)
        started = []
        for dependant in [each for each in self.dependants.values() if situation.may_start(each)]:
            start = dependant.consume(situation)
            self.starts.append((dependant.name, start))
            facts = {"origin": start.origin, "path": frozenset(start.path)}
            writes = self.jobs[dependant.name] or 1
            started.append(self.run(dependant.name, start.plan_time, writes, **facts))
        return started

    def step(self, dice, failures=0.0):
        run = dice.choice([None, *(each for each in self.open if not each.waits_for)])
        if not run:
            dice.shuffle(self.queue)
            self.turn()
        elif run.writes and dice.random() >= failures:
            self.write(run)
        else:
            self.open.remove(run)

    def settle(self, dice, failures=0.0):
        for _ in range(20_000):
            self.step(dice, failures)
            if all(run.waits_for for run in self.open) and not self.turn():
                return
        raise AssertionError("it never comes to rest")


def random_world(dice, roots):
    names = [f"w{n}" for n in range(dice.randint(roots + 1, 9))]
    sources = {
        name: dice.sample(names[:place], min(place, dice.randint(1, 3))) if place >= roots else []
        for place, name in enumerate(names)
    }
    world = World(sources, {name for name in names if dice.random() < 0.6})
    world.jobs.update({name: dice.randint(1, 3) for name in names})
    return world


def names(runs):
    return [run.facts.workflow for run in runs]


def test_in_any_graph_one_wave_runs_each_workflow_once():
    for seed in range(150):
        dice = random.Random(seed)
        world = random_world(dice, roots := dice.randint(1, 2))
        for wave in (1, 2):
            for root in range(roots):
                world.run(f"w{root}", day(wave), writes=dice.randint(1, 3))
            world.settle(dice)
            runs = Counter((name, start.plan_time) for name, start in world.starts)
            assert [runs[name, day(wave)] for name in world.dependants] == [1] * len(
                world.dependants
            )


def test_through_failures_waits_and_overlapping_waves_no_update_is_lost_doubled_or_left_waiting():
    for seed in range(150):
        dice = random.Random(seed)
        world = random_world(dice, roots=2)
        for wave in range(8):
            other = dice.choice(list(world.dependants))
            root = dice.choice(["w0", "w1"])
            is_stuck = dice.random() < 0.1 and root in world.graph.upstream_of(other)
            world.run(root, day(wave), writes=2)
            # One that waits for a workflow holds up, at most, those that it does not need.
            if is_stuck:
                stuck = world.run(root, day(wave), waits_for=other)
                world.settle(dice, failures=0.2)
                assert not world.dependants[other].readiness, seed
                stuck.waits_for = None
            for _ in range(dice.randint(0, 12)):
                world.step(dice, failures=0.2)
        world.settle(dice, failures=0.2)
        assert not any(each.readiness for each in world.dependants.values()), seed
        accounted = Counter()
        for name, start in world.starts:
            accounted.update({(name, each.input): each.count for each in start.consumed})
        for name, dependant in world.dependants.items():
            accounted.update({(name, key): each.count for key, each in dependant.pending.items()})
        assert accounted == world.sent, seed
        assert len({start.key for _, start in world.starts}) == len(world.starts)


def test_when_waves_overlap_a_diamond_runs_for_no_plan_time_that_its_slow_side_lacks():
    for seed in range(100):
        dice = random.Random(seed)
        sources = {"a": [], "b": ["a"], "c": ["b"], "d": ["a", "c"]}
        world = World(sources, {"d"} if seed % 2 else set())
        for wave in range(6):
            world.finish(world.run("a", day(wave)))
            for _ in range(dice.randint(0, 8)):
                world.step(dice)
        world.settle(dice)
        starts = [start for name, start in world.starts if name == "d"]
        for start in starts:
            slow = start.consumed[-1]
            assert (slow.input, slow.updates[-1].plan_time) == ("c", start.plan_time), seed
        assert starts[-1].plan_time == day(5)


def test_a_loop_that_apply_could_not_see_goes_round_once():
    for seed in range(100):
        dice = random.Random(seed)
        every = [f"w{n}" for n in range(dice.randint(1, 5))]
        world = World(
            {name: dice.sample(every, dice.randint(1, len(every))) for name in every}, {*every}
        )
        world.run("w0", is_by_hand=True)
        world.settle(dice)
        assert "w0" not in dict(world.starts)
        assert not any(each.readiness for each in world.dependants.values())
        assert all("would be a loop" in each.reason for each in world.refusals)


def test_all_inputs_are_needed_and_the_plan_time_is_the_latest():
    world = World({"a": [], "b": [], "d": ["a", "b"]})
    assert world.finish(world.run("a", day(3), timezone="Asia/Tokyo")) == []
    assert world.finish(world.run("a", day(1))) == []
    [run] = world.finish(world.run("b", day(2)))
    [(_, start)] = world.starts
    assert (run.plan_time, start.timezone, start.trigger) == (day(3), "Asia/Tokyo", "b")
    assert [(each.input, each.count) for each in start.consumed] == [("a", 2), ("b", 1)]


def test_it_waits_for_what_was_open_or_due_and_for_no_later_continuous_or_backfilled_run():
    world = World({"a": [], "b": [], "d": ["a", "b"]}, {"d"})
    world.run("b", origin=None)
    world.run("b", counts=False)
    due = Work("b", world.now(), "schedule")
    first = world.run("a")
    world.write(first)
    world.run("a")
    assert world.turn() == []
    world.open.remove(first)
    assert world.turn([due]) == []
    assert names(world.turn([due._replace(origin=world.now())])) == ["d"]


def test_it_does_not_wait_for_a_run_that_waits_for_it_however_indirectly():
    world = World({"a": [], "d": ["a"], "e": ["d"]})
    world.graph.add_child("a", "child")
    world.write(world.run("a"))
    child = world.run("child", waits_for="other")
    assert world.turn() == []
    world.run("other", waits_for="e")
    assert child.waits_for and names(world.turn()) == ["d"]


def test_a_run_by_hand_counts_unless_it_is_older_than_what_was_consumed():
    world = World({"a": [], "d": ["a"]})

    def starts(plan_time, **facts):
        started = world.finish(world.run("a", plan_time, **facts))
        world.open.clear()
        return bool(started)

    assert starts(day(5), is_by_hand=True) and starts(day(5), is_by_hand=True)
    assert not starts(day(4), is_by_hand=True)
    assert "older than one that this workflow has consumed" in world.refusals[0].reason
    assert starts(day(4)) and not starts(day(4), is_by_hand=True)
    assert not starts(day(6), counts=False)
    assert starts(day(9000), is_by_hand=True) and starts(day(101), is_by_hand=True)


def test_updates_gather_in_bounded_room_while_it_is_stopped_or_at_work():
    world = World({"a": [], "d": ["a"]})
    follower = world.run("a", origin=None)
    world.write(follower)
    [first] = world.turn()
    for _ in range(100):
        world.write(follower)
        assert world.turn() == []
    world.dependants["d"].is_stopped = True
    assert world.finish(first) == []
    for _ in range(100):
        assert world.finish(world.run("a")) == []
    world.dependants["d"].is_stopped = False
    assert names(world.turn()) == ["d"]
    [consumed] = world.starts[-1][1].consumed
    assert (consumed.count, len(consumed.updates)) == (200, MOST_LISTED)


def test_rows_that_failed_a_check_hold_it_back_until_the_next_update():
    world = World({"a": [], "b": [], "d": ["a", "b"]}, {"d"})
    failed = world.run("a")
    world.queue.append(("d", Arrival(0, world.now(), START, failed.facts, "job", is_bad=True)))
    world.open.clear()
    assert world.finish(world.run("b")) == []
    assert names(world.finish(world.run("a", counts=False))) == ["d"]


def test_a_backfill_takes_dependants_in_order_through_sub_workflows_and_cuts_a_loop():
    graph = World({"b": ["child"], "c": ["b", "d"], "d": ["a", "c"], "e": ["d"], "x": ["y"]}).graph
    graph.add_child("a", "child")
    order = graph.dependants_in_order("a")
    assert set(order) == set("abcde") and next(iter(order)) == "a"
    assert all(
        before and before < set(list(order)[:n]) | {None}
        for n, before in enumerate(order.values())
        if n
    )
    assert graph.dependants_in_order("a", without={"d"}) == {"a": set(), "b": {"a"}, "c": {"b"}}


def test_a_backfills_period_follows_the_last_and_needs_what_is_upstream_to_have_succeeded():
    order, days = {"a": [], "b": ["a"], "c": ["a", "b"]}, [day(n) for n in range(4)]
    chosen = {"a": [days[0], days[3]], "b": days, "c": []}
    succeeded = {"a": [days[1]], "b": [], "c": []}
    assert [
        (
            run.workflow,
            days.index(run.plan_time),
            [(name, days.index(time)) for name, time in run.after],
        )
        for run in plan_runs(order, days, chosen, succeeded, at_once=1)
    ] == [
        ("a", 0, []),
        ("b", 0, [("a", 0)]),
        ("c", 0, [("a", 0), ("b", 0)]),
        ("b", 1, [("a", 0), ("b", 0), ("c", 0)]),
        ("c", 1, [("b", 1)]),
        ("a", 3, [("b", 1), ("c", 1)]),
        ("b", 3, [("a", 3)]),
        ("c", 3, [("a", 3), ("b", 3)]),
    ]
