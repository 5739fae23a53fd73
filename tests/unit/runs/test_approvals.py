import random

import pytest

from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.runs.approval_guards import missing_from_choice, outdated_by_version
from headrace.runs.commands import reopen
from headrace.runs.decide import decide
from headrace.runs.events import Admitted, Cancel, Mark, Refused, Rerun, Verdict
from headrace.runs.plan import Plan
from headrace.runs.run import WHOLE, JobRecord, Run
from headrace.runs.states import Failure, State
from tests.support.api import bash, workflow
from tests.unit.runs.test_decide import ERROR, STOPPED, SUCCESS, World

REJECTED = Verdict(State.FAILED, Failure.ERROR, "rejected by ada", final=True)


def approval(name="ok", **keys):
    return {"name": name, "type": "approval", **keys}


def chain(when="succeeded", **keys):
    return [
        bash("load"),
        approval(**{"after": ["load"], **keys}),
        bash("publish", after=["ok"], when=when),
        bash("announce", after=["publish"], when=when),
    ]


def plan_of(*jobs, **defaults):
    return Plan(Workflow(**workflow(*jobs)), Workspace(kind="Workspace", defaults=defaults), {})


def refused(world, command):
    with pytest.raises(Refused) as caught:
        world.tell(command)
    return str(caught.value)


def mark(job, state="succeeded"):
    return Mark(by="eve", job=job, state=state)


def test_a_workspaces_timeout_and_retry_are_not_for_approvals():
    jobs = approval(), approval("own", timeout="1h", retry={"max": 1})
    plan = plan_of(*jobs, timeout="5m", retry={"max": 3})
    assert (plan.timeout("ok"), plan.retry("ok")) == (None, None)
    assert (plan.timeout("own").total_seconds(), plan.retry("own").max) == (3600, 1)


def test_an_optional_approval_that_is_rejected_fails_no_run_and_lets_nothing_through():
    world = World(*chain("none_failed", optional=True), bash("tell", after=["ok"], when="failed"))
    world.end("load")
    world.end("ok", REJECTED)
    world.end("tell")
    assert world.run.state == "succeeded"
    assert [name for name, *_ in world.attempts] == ["load", "ok", "tell"]


def test_an_optional_job_that_a_restore_has_failed_lets_nothing_past_an_approval():
    *first, publish, announce = chain()
    plan = plan_of(*first, publish | {"optional": True}, announce)
    run = Run(plan, State.FAILED, None, (JobRecord(name, state=State.FAILED) for name in plan.jobs))
    decide(run, Rerun(by="eve", jobs=["announce"]))
    decide(run, Admitted())
    assert run.get("announce").state == "skipped"


def test_marks_are_refused_only_where_they_could_stand_in_for_a_decision():
    world = World(*chain(), bash("tell", after=["ok"], when="failed"))
    world.end("load", ERROR)
    world.end("tell", ERROR)
    world.tell(mark("tell"))
    world.tell(mark("load"))
    world.tell(Admitted())
    assert "is an approval" in refused(world, mark("ok"))
    assert "has not been given" in refused(world, mark("publish"))
    world.end("ok")
    world.end("publish", ERROR)
    world.tell(mark("publish"))
    assert world.states()["publish"] == "succeeded"

    conditional = World(*chain("none_failed", **{"if": "true"}))
    assert "without it" in refused(conditional, mark("load"))


def test_a_skipped_item_leads_to_the_approval_as_a_skipped_job_would_not():
    load, *rest = chain("none_failed")
    world = World(load | {"for_each": [1, 2]}, *rest)
    world.end("load", SUCCESS, 0)
    world.end("load", ERROR, 1)
    assert "without it" in refused(world, mark("load", "skipped"))
    world.tell(Mark(by="eve", job="load", item=1, state="skipped"))
    world.tell(Admitted())
    assert world.flying == {("ok", WHOLE): 1}


def test_a_rerun_of_what_came_before_asks_again():
    world = World(*chain())
    world.end("load")
    assert "is asking about" in refused(world, Rerun(by="eve", jobs=["load"]))
    world.end("ok")
    world.end("publish", ERROR)
    assert "asked again" in refused(world, Rerun(by="eve", jobs=["load"], downstream=False))
    world.tell(Rerun(by="eve"))
    world.tell(Admitted())
    world.end("publish", ERROR)  # with no second question, as nothing before it has changed
    world.tell(Rerun(by="eve", jobs=["load"]))
    world.tell(Admitted())
    world.end("load")
    assert world.flying == {("ok", WHOLE): 2}


def test_no_series_of_commands_starts_a_job_without_a_decision_on_what_came_before():
    for seed in range(400, 700):
        steer_at_random(random.Random(seed))


def steer_at_random(dice):
    def keys():
        when = {"when": dice.choice(["succeeded", "none_failed"]), "optional": dice.random() < 0.2}
        return when | ({"for_each": [1, 2]} if dice.random() < 0.3 else {})

    world = World(
        bash("load", for_each=dice.choice([None, [1, 2]])),
        bash("check", after=["load"], **keys()),
        approval(after=["check"], **keys()),
        bash("side"),
        bash("publish", after=["ok", "side"], **keys()),
        bash("announce", after=["publish"], **keys()),
    )
    names, approved = list(world.plan.jobs), set()
    wanted = {0, 1} if world.plan.jobs["ok"].for_each else {WHOLE}
    for _ in range(60):
        made, name = len(world.attempts), dice.choice(names)
        item = dice.choice([None, None, 0, 1])
        command = dice.choice(
            [
                Cancel(by="eve"),
                Admitted(),
                Admitted(),
                Rerun(by="eve", downstream=dice.random() < 0.7),
                Rerun(by="eve", jobs=[name], item=item, downstream=dice.random() < 0.7),
                mark(name, dice.choice(["succeeded", "failed", "skipped"])).model_copy(
                    update={"item": item}
                ),
            ]
        )
        if world.flying and dice.random() < 0.6:
            name, item = dice.choice(sorted(world.flying))
            verdict = STOPPED if (name, item) in world.stopping else ERROR
            verdict = SUCCESS if verdict is ERROR and dice.random() < 0.75 else verdict
            if name == "ok" and verdict is SUCCESS:
                approved.add(item)
            world.end(name, verdict, item)
        else:
            try:
                world.tell(command)
            except Refused:
                assert not world.run.changes.records
        for name, item, _ in world.attempts[made:]:
            if name in ("load", "check"):
                approved.clear()
            elif name == "ok":
                approved.discard(item)
            elif name != "side":
                assert approved == wanted, world.attempts


def moved(world, *jobs, rerun="failed"):
    """The run after `rerun --latest`, once it has its turn."""
    run = Run(plan_of(*jobs), world.run.state, None, world.run.records.values())
    decide(run, Rerun(by="eve", jobs=rerun))
    reopen(run, outdated_by_version(world.run, run))
    decide(run, Admitted())
    return [record.job for record in run.changes.queued]


def ended(jobs, *verdicts):
    world = World(*jobs)
    for job, verdict in zip(jobs, verdicts, strict=False):
        world.end(job["name"], verdict)
    return world


def test_on_a_newer_version_a_decision_holds_only_on_the_same_terms():
    world = ended(chain(), SUCCESS, SUCCESS, ERROR)
    assert moved(world, *chain(text="other words")) == ["publish"]
    assert moved(world, *chain(approvers=["ada"])) == ["ok"]
    assert moved(world, bash("new"), *chain(after=["load", "new"])) == ["new"]

    was_a_script = [bash("ok", after=["load"]) if j["name"] == "ok" else j for j in chain()]
    assert moved(ended(was_a_script, SUCCESS, SUCCESS, ERROR), *chain()) == ["ok"]
    further = ended(was_a_script, SUCCESS, SUCCESS, SUCCESS, ERROR)
    with pytest.raises(Refused, match='job "publish" after it has run'):
        moved(further, *chain())
    assert moved(further, *chain(), rerun=["ok"]) == ["ok"]


def test_a_newer_version_does_not_undo_a_rejection():
    world = ended(chain(), SUCCESS, REJECTED)
    load, ok, _, announce = chain()
    for jobs in ([load], [load, ok], [load, bash("ok")]):
        with pytest.raises(Refused, match="was not given"):
            moved(world, *jobs, bash("publish", after=["load"]), announce)
    assert moved(world, *chain(approvers=["ben"])) == ["ok"]


@pytest.mark.parametrize(
    ("only", "left_out"),
    [
        (["publish"], "load"),
        (["load", "ok", "announce"], "publish"),
        (["ok", "publish"], "load"),
        (["load", "ok", "publish"], None),
        (["load"], None),
        (["ok"], None),
    ],
)
def test_a_job_after_an_approval_runs_only_with_all_before_it(only, left_out):
    found = missing_from_choice(plan_of(*chain()), only)
    assert [text.split('"')[-2] for text in found] == [left_out] * bool(left_out)
