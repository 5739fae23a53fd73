import random
from datetime import timedelta

import pytest

from headrace.definitions.jobs.job import Retry
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.runs.decide import decide
from headrace.runs.events import (
    Admitted,
    AttemptEnded,
    Cancel,
    Listing,
    Mark,
    Prepared,
    Refused,
    Rerun,
    RetryDue,
    Verdict,
)
from headrace.runs.listed_items import GONE
from headrace.runs.plan import Plan
from headrace.runs.retry import poll_after, retry_after
from headrace.runs.run import WHOLE, Changes, Run
from headrace.runs.states import ENDED, Failure, State
from tests.support.api import bash, workflow

SUCCESS = Verdict(State.SUCCEEDED)
ERROR = Verdict(State.FAILED, Failure.ERROR, "exit status 1")
STOPPED = Verdict(State.CANCELLED)


class World:
    """Carries out what `decide` asks for, as a supervisor and its executors would."""

    def __init__(self, *jobs, **keys):
        self.plan = Plan(Workflow(**workflow(*jobs, **keys)), Workspace(kind="Workspace"), {})
        self.run = Run(self.plan, State.WAITING, None)
        self.replica = Run(self.plan, State.WAITING, None)
        self.flying, self.stopping, self.retries, self.attempts = {}, set(), [], []
        self.tell(Admitted())

    def tell(self, event):
        decide(self.run, event)
        changes, self.run.changes = self.run.changes, Changes()
        for record in changes.records.values():
            self.replica.put(record)
        for record in changes.queued:
            assert (record.job, record.item) not in self.flying
            self.flying[record.job, record.item] = record.attempts
            self.attempts.append((record.job, record.item, record.attempts))
        self.stopping |= {(record.job, record.item) for record in changes.stops}
        self.retries += [(*key, self.run.get(*key).attempts) for key in changes.retries]
        for name in changes.to_prepare:
            job = self.plan.jobs[name]
            items = job.for_each if job.for_each is None else ["0"] * len(job.for_each)
            self.tell(Prepared(name, wanted=job.if_ != "false", items=items))
        return changes

    def end(self, name, verdict=SUCCESS, item=WHOLE):
        self.stopping.discard((name, item))
        return self.tell(AttemptEnded(name, item, self.flying.pop((name, item)), verdict))

    def states(self):
        return {job.job: job.state for job in self.run.jobs()}


@pytest.mark.parametrize(
    ("when", "after_success", "after_failure", "after_skip", "after_blocked"),
    [
        ("succeeded", "queued", "skipped", "skipped", "skipped"),
        ("failed", "skipped", "queued", "skipped", "queued"),
        ("none_failed", "queued", "skipped", "queued", "skipped"),
        ("finished", "queued", "queued", "queued", "queued"),
    ],
)
def test_when_judges_how_upstream_jobs_ended(
    when, after_success, after_failure, after_skip, after_blocked
):
    upstream = [
        bash("good"),
        bash("bad"),
        bash("off", **{"if": "false"}),
        bash("blocked", after=["bad"]),
    ]
    world = World(
        *upstream, *(bash(f"after-{j['name']}", after=[j["name"]], when=when) for j in upstream)
    )
    world.end("good")
    world.end("bad", ERROR)
    found = [world.states()[f"after-{each['name']}"] for each in upstream]
    assert found == [after_success, after_failure, after_skip, after_blocked]


def test_a_skip_names_the_job_that_failed_however_far_back():
    world = World(bash("a"), bash("b", after=["a"]), bash("c", after=["b"]))
    world.end("a", ERROR)
    assert world.run.get("c").reason == 'job "a" failed'
    assert (world.run.state, world.run.reason) == ("failed", 'job "a" failed: exit status 1')


def test_a_repeated_outcome_changes_nothing():
    world = World(bash("a", retry={"max": 5}))
    world.end("a", ERROR)
    assert not world.tell(AttemptEnded("a", WHOLE, 1, ERROR)).records
    assert world.attempts == [("a", WHOLE, 1), ("a", WHOLE, 2)]


def test_a_job_that_fails_while_being_cancelled_is_not_retried():
    world = World(bash("a", retry={"max": 5}))
    world.tell(Cancel(by="ann"))
    world.end("a", ERROR)
    assert (world.run.state, len(world.attempts)) == ("cancelled", 1)


def test_a_rerun_has_all_its_retries_again():
    world = World(bash("a", retry={"max": 1}))
    for _ in range(2):
        world.end("a", ERROR)
    world.tell(Rerun(by="ann"))
    world.tell(Admitted())
    world.end("a", ERROR)
    assert world.flying == {("a", WHOLE): 4}


def failed_loop():
    """Of four items the second and third have failed, so the job after them was skipped."""
    world = World(bash("each", for_each=[0] * 4), bash("next", after=["each"]))
    for item, verdict in enumerate([SUCCESS, ERROR, ERROR, SUCCESS]):
        world.end("each", verdict, item)
    return world


def test_items_are_rerun_one_by_one_and_the_last_lets_the_run_go_on():
    world = failed_loop()
    for item, after in ((1, "skipped"), (2, "queued")):
        world.tell(Rerun(by="ann", jobs=["each"], item=item))
        world.tell(Admitted())
        assert world.flying == {("each", item): 2}
        world.end("each", SUCCESS, item)
        assert world.states()["next"] == after


def test_a_marked_item_counts_for_its_job_and_is_not_rerun():
    world = failed_loop()
    world.tell(Mark(by="ann", job="each", item=1, state="skipped"))
    assert world.run.reason == 'job "each" failed: 1 of 4 items failed; item 2: exit status 1'
    world.tell(Rerun(by="ann"))
    world.tell(Admitted())
    assert world.flying == {("each", 2): 2}
    world.end("each", ERROR, 2)
    world.tell(Mark(by="ann", job="each", item=2, state="succeeded"))
    world.tell(Admitted())
    assert world.states() == {"each": "succeeded", "next": "queued"}
    assert world.run.get("each").reason == "2 of 4 items marked by hand"


@pytest.mark.parametrize(
    ("job", "item", "refusal"),
    [("each", 4, "no item 4: its items are 0 to 3"), ("next", 0, '"next" has no items')],
)
def test_an_item_that_is_not_there_is_refused(job, item, refusal):
    for command in (
        Rerun(by="ann", jobs=[job], item=item),
        Mark(by="ann", job=job, item=item, state="failed"),
    ):
        with pytest.raises(Refused, match=refusal):
            failed_loop().tell(command)


TABLES = {
    "type": "sync",
    "source": {"connection": "a", "tables": "*"},
    "target": {"connection": "b"},
}


def listing(names, in_turn=0):
    return Verdict(State.SUCCEEDED, listing=Listing([f'"{name}"' for name in names], in_turn))


def test_listed_items_run_four_at_once_and_the_last_ones_in_turn():
    world = World({"name": "t"} | TABLES)
    world.end("t", listing("abcdefgh", in_turn=3))
    assert [item for _, item in world.flying] == [0, 1, 2, 3]
    for item in range(5):
        world.end("t", SUCCESS, item)
    for item, verdict in ((5, ERROR), (6, SUCCESS), (7, SUCCESS)):
        assert list(world.flying) == [("t", item)]
        world.end("t", verdict, item)
    assert world.run.reason == 'job "t" failed: 1 of 8 tables failed; f: exit status 1'


def test_a_rerun_lists_anew_and_takes_only_the_failed_and_the_new():
    world = World({"name": "t"} | TABLES)
    world.end("t", listing("bcd"))
    for item, verdict in enumerate([SUCCESS, ERROR, ERROR]):
        world.end("t", verdict, item)
    for verdict in (ERROR, listing("abc")):
        world.tell(Rerun(by="ann"))
        world.tell(Admitted())
        world.end("t", verdict)
    assert [(item.value, item.state) for item in world.run.items("t")] == [
        ('"b"', "succeeded"),
        ('"c"', "queued"),
        ('"d"', "skipped"),
        ('"a"', "queued"),
    ]


def test_a_job_that_is_cancelled_as_it_lists_its_items_has_not_succeeded():
    world = World({"name": "t"} | TABLES)
    world.tell(Cancel(by="ann"))
    world.end("t", listing("ab"))
    assert (world.states(), world.flying) == ({"t": "cancelled"}, {})


def test_a_command_about_no_item_is_written_as_older_supervisors_read_it():
    for command in (Rerun(by="ann"), Mark(by="ann", job="a", state="failed")):
        assert "item" not in command.model_dump_json()


def test_a_run_fails_with_the_cause_and_not_with_what_came_of_it():
    world = World(
        bash("tidy", after=["load"], when="finished"),
        bash("tell", after=["load"], when="failed"),
        bash("excuse", after=["extra"], when="failed"),
        bash("extra", optional=True),
        bash("load"),
    )
    for name in ("extra", "excuse", "load", "tell", "tidy"):
        world.end(name, Verdict(State.FAILED, Failure.ERROR, f"{name} broke"))
    assert world.run.reason == 'job "load" (and 3 more) failed: load broke'


def test_an_outcome_touches_only_its_job_and_the_next():
    names = [f"j{n}" for n in range(5000)]
    world = World(*(bash(name, after=names[n - 1 : n]) for n, name in enumerate(names)))
    assert len(world.end("j0").records) == 2
    world.end("j1", ERROR)
    assert world.run.state == "failed"


def test_waits_between_retries_grow_up_to_the_longest():
    policy = Retry(max=9999, interval="10s", backoff=2, max_interval="1m")
    waits = [retry_after(policy, tries, ERROR).total_seconds() for tries in (1, 2, 3, 4, 9999)]
    assert waits == [10, 20, 40, 60, 60]
    assert retry_after(policy, 10_000, ERROR) is None


def test_polls_slow_down_from_a_second_to_half_a_minute():
    waits = [
        poll_after(None, timedelta(seconds=elapsed)).total_seconds() for elapsed in (0, 50, 9999)
    ]
    assert waits == [1, 10, 30]


def random_job(chance, number):
    job = bash(f"j{number}", after=[f"j{n}" for n in range(number) if chance.random() < 0.3])
    options = {
        "when": chance.choice(["failed", "none_failed", "finished"]),
        "optional": True,
        "retry": {"max": chance.randint(1, 2), "interval": chance.choice([0, 5])},
        "if": chance.choice(["true", "false"]),
        "for_each": [0] * chance.randint(0, 4),
        "max_parallel": chance.randint(1, 2),
    }
    if chance.random() < 0.2:
        del job["script"], options["for_each"]
        job |= TABLES
    return job | {key: value for key, value in options.items() if chance.random() < 0.3}


def random_command(chance, plan):
    names = list(plan.jobs)
    looped = chance.choice([name for name, job in plan.jobs.items() if job.has_items] or names)
    item, state = chance.randint(0, 2), chance.choice(["succeeded", "failed", "skipped"])
    return chance.choice(
        [
            Rerun(by="ann", jobs=[looped], item=item, downstream=chance.random() < 0.7),
            Mark(by="ann", job=looped, item=item, state=state),
            Cancel(by="ann"),
            Rerun(
                by="ann", jobs=chance.choice(["failed", "all"]), downstream=chance.random() < 0.7
            ),
            Rerun(by="ann", jobs=[chance.choice(names)], downstream=chance.random() < 0.7),
            Mark(by="ann", job=chance.choice(names), state=state),
        ]
    )


def take_a_turn(chance, world):
    """Let one thing happen that is bound to. False if there is none."""
    if world.run.state is State.WAITING:
        world.tell(Admitted())
    elif world.retries and (not world.flying or chance.random() < 0.3):
        world.tell(RetryDue(*world.retries.pop(chance.randrange(len(world.retries)))))
    elif world.flying:
        key = chance.choice(sorted(world.flying))
        verdicts = [SUCCESS, SUCCESS, ERROR] + [STOPPED] * 3 * (key in world.stopping)
        if key[1] == WHOLE and world.plan.jobs[key[0]].lists_items:
            names = chance.sample("abcdef", chance.randint(1, 5))
            verdicts[:2] = [listing(names, chance.randint(0, len(names)))] * 2
        world.end(key[0], chance.choice(verdicts), key[1])
    else:
        return False
    return True


def check_invariants(world):
    run, plan = world.run, world.plan
    assert len(world.attempts) == len(set(world.attempts))
    assert set(world.flying) == {key for key, record in run.records.items() if record.in_flight}
    assert len(world.flying) <= (plan.workflow.max_active_jobs or 99)
    for name, job in plan.jobs.items():
        assert sum(key[0] == name for key in world.flying) <= (job.items_at_once or 99)
    assert (run.state in ENDED) == all(job.ended for job in run.jobs())
    assert run.state not in ENDED or all(record.ended for record in run.records.values())
    for record in run.records.values():
        assert not (record.mark and record.ended) or record.state is record.mark
    for job in run.jobs():
        if job.state is State.SUCCEEDED and not job.mark:
            items = [item for item in run.items(job.job) if item.reason != GONE]
            assert all(item.state == "succeeded" or item.mark for item in items)
            assert all(item.state != "failed" for item in run.items(job.job))
    # Another supervisor, following the changes or loading afresh, has the same tallies.
    for other in (world.replica, Run(plan, run.state, None, run.records.values())):
        assert (other.open_jobs, other.open_upstream) == (run.open_jobs, run.open_upstream)
        assert (other.open_items, other.in_flight) == (run.open_items, run.in_flight)
        assert {n: set(i) for n, i in other.ready.items()} == {
            n: set(i) for n, i in run.ready.items()
        }


def random_world(chance):
    jobs = [random_job(chance, number) for number in range(chance.randint(1, 8))]
    return World(*jobs, max_active_jobs=chance.choice([None, 1, 3]))


def test_left_alone_every_run_ends_in_order_and_within_its_retries():
    for seed in range(500):
        chance = random.Random(seed)
        world = random_world(chance)
        while take_a_turn(chance, world):
            check_invariants(world)
            for name, _ in world.flying:
                assert all(world.run.get(before).ended for before in world.plan.upstream[name]), (
                    seed
                )
        for name, _, number in world.attempts:
            retry = world.plan.retry(name)
            assert number <= 1 + (retry.max if retry else 0), seed
        failed = [job for job in world.plan.jobs.values() if world.states()[job.name] == "failed"]
        assert world.run.state == (
            "failed" if any(not job.optional for job in failed) else "succeeded"
        ), seed


def assert_other_items_are_left_alone(command, changed, before):
    """One that was only waiting for room or its turn may take what the command has freed."""
    if getattr(command, "item", None) is not None:
        name = command.job if isinstance(command, Mark) else command.jobs[0]
        others = {key for key in changed if key[0] == name and key[1] not in (WHOLE, command.item)}
        assert all(before[key].state is State.WAITING for key in others)


def test_whatever_commands_come_a_run_stays_consistent_and_ends():
    for seed in range(1000):
        chance = random.Random(seed)
        world = random_world(chance)
        for _ in range(8):
            for _ in range(chance.randint(0, 6)):
                take_a_turn(chance, world)
                check_invariants(world)
            before = (world.run.state, dict(world.run.records))
            command = random_command(chance, world.plan)
            try:
                changed = world.tell(command).records
            except Refused:
                assert (world.run.state, world.run.records) == before, seed
            else:
                assert_other_items_are_left_alone(command, changed, before[1])
            check_invariants(world)
        while take_a_turn(chance, world):
            check_invariants(world)
        assert world.run.state in ENDED, seed


def test_a_continuous_job_backs_off_and_counts_afresh_after_a_steady_spell():
    world, waits = World(bash("a"), mode="continuous"), []
    for number, minutes in enumerate([0, 0, 9, 0, 0, 0, 0, 10, 0], start=1):
        del world.flying["a", WHOLE]
        changes = world.tell(AttemptEnded("a", WHOLE, number, ERROR, timedelta(minutes=minutes)))
        waits.append(changes.retries["a", WHOLE].total_seconds())
        world.tell(RetryDue("a", WHOLE, number))
    assert waits == [10, 20, 40, 80, 160, 300, 300, 10, 20]
