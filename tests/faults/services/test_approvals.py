from tests.support.api import bash, ok, states, workflow
from tests.support.waiting import eventually

AN_HOUR_LATER = """update attempts
    set started_at = started_at - timeout, due_at = due_at - timeout where run_id = %s"""


def test_a_decision_in_time_outlives_the_supervisor_and_the_timeout(stack, api):
    asking = {"name": "ok", "type": "approval", "timeout": "1h"}
    api.apply(workflow(asking, bash("publish", after=["ok"])))
    run = api.start()
    eventually(lambda: ok(api.get("approvals"))["items"])
    stack.kill("supervisor")
    stack.wait_until_ready()
    with stack.frozen("supervisor"):
        assert api.post(f"runs/{run['id']}/jobs/ok/approve").status_code == 202
        assert api.post(f"runs/{run['id']}/jobs/ok/reject").status_code == 409
        assert ok(api.get("approvals"))["items"] == []
        stack.sql(AN_HOUR_LATER, run["id"])
    assert states(api.finish(run)) == {"ok": "succeeded", "publish": "succeeded"}
