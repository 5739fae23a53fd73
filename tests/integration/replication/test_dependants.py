import pytest

from tests.support.api import ok, workflow
from tests.support.jobs import gate, lines
from tests.support.waiting import eventually


@pytest.mark.wide
def test_a_followers_commits_start_its_dependant_and_build_no_queue(
    api, replica, source, target, scratch
):
    def waiting():
        return ok(api.get("workflows/d/upstream"))["inputs"][0]["count"]

    def states():
        return [run["state"] for run in ok(api.get("runs", params={"workflow": "d"}))["items"]]

    source("create table t (id int primary key); insert into t values (0)")
    replica(follows=True)
    table = f"{target.at('t')['connection']}/public.t"
    api.apply(workflow(gate("g", scratch), name="d", upstream={"tables": table}))
    ok(api.post("workflows/w/start"))
    eventually(lambda: lines(scratch / "started"))
    for number in (1, 2, 3):
        before = waiting()
        source(f"insert into t values ({number})")
        eventually(lambda: waiting() > before)  # noqa: B023
    assert states() == ["running"]
    (scratch / "open").touch()
    eventually(lambda: states() == ["succeeded"] * 2)
    assert waiting() == 0
    ok(api.post("workflows/w/stop"))
