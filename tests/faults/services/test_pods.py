"""A script job's pod outlives the executor that made it."""

from tests.support.api import error_of, job, workflow
from tests.support.jobs import gate, lines
from tests.support.managers import Kubernetes
from tests.support.waiting import eventually

EXECUTOR = "executor-default"


def test_a_pod_goes_on_when_its_executor_is_killed_in_a_poll(stack, api, scratch):
    with Kubernetes() as kubernetes:
        kubernetes.runs = True
        in_pod = gate("j", scratch, image="acme/train:3", cluster="c", poll_interval=1)
        api.apply(kubernetes.cluster(), workflow(in_pod))
        run = api.start()
        eventually(lambda: lines(scratch / "started"))
        held = "select count(*) from attempts where run_id = %s and executor is not null"
        with kubernetes.lock:  # so the poll gets no answer
            eventually(lambda: stack.sql(held, run["id"]) == [(1,)])
            stack.kill(EXECUTOR)
        (scratch / "open").touch()
        [attempt] = job(api.finish(run), "j")["attempts"]
        assert attempt["state"] == "succeeded"
        assert (lines(scratch / "started"), len(kubernetes.pods)) == (["j"], 1)


def test_with_no_executor_left_to_delete_its_pod_a_cancelled_script_still_stops(
    stack, api, scratch
):
    with Kubernetes() as kubernetes:
        kubernetes.runs = True
        in_pod = gate("j", scratch, image="acme/train:3", cluster="c", pool="pods")
        api.apply(kubernetes.cluster(), workflow(in_pod))
        with stack.serve("executor", "--pool=pods"):
            run = api.start()
            eventually(lambda: lines(scratch / "started"))
        api.command(run, "cancel")
        assert error_of(api.finish(run), "j").startswith("the stop is unconfirmed")
        eventually(kubernetes.script.has_ended)
        assert not kubernetes.is_deleted()
