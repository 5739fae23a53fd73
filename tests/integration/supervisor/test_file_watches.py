"""`wait` jobs and triggers, on patterns in all three places."""

import time

import pytest

from headrace.events.self_triggering import CERTAIN
from tests.support import places
from tests.support.api import bash, error_of, job, ok, workflow
from tests.support.people import service
from tests.support.site import serving
from tests.support.stack import Stack
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("no_looks_afterwards")


@pytest.fixture
def no_looks_afterwards(api):
    yield
    for each in ok(api.get("workflows"))["items"]:
        ok(api.delete(f"workflows/{each['name']}"))


def wait(file, **keys):
    return {"name": "wait", "type": "wait", "file": file, **keys}


def listening(pattern, *jobs, name="w", alerts=(), **keys):
    params = {"file": "#{Event.data.name}"}
    trigger = {"file": pattern, "poll_interval": "1s", "params": params, **keys}
    jobs = jobs or [{"name": "none", "type": "wait", "until": "2020-01-01T00:00"}]
    return workflow(*jobs, name=name, params={"file": {}}, events=[trigger], alerts=list(alerts))


def why(api, text, name="w"):
    def found():
        return [each for each in ok(api.get(f"workflows/{name}/why"))["reasons"] if text in each]

    return eventually(found)[0]


def started_for(api):
    return sorted(run["params"]["file"] for run in ok(api.get("runs?limit=1000"))["items"])


def reason(api, run, text):
    return eventually(lambda: text in (job(api.read(run), "wait")["reason"] or ""))


def failures_told(api, site):
    api.apply({"kind": "Notifier", "name": "hook", "url": site.on("/hook", (200, ""))})
    return [{"when": "failed", "notify": "hook"}]


def subjects(api):
    return [each["subject"] for each in ok(api.get("alerts"))["items"] if each["state"] == "sent"]


@pytest.fixture
def site():
    yield from serving()


def test_a_wait_gives_the_files_that_match_and_leaves_nothing_behind(stack, api, place):
    api.apply(workflow(wait(place.path("in/*.csv"))))
    run = api.start()
    reason(api, run, "waits for a file")
    place.put("in/notes.txt", b"x")
    place.put("in/a.csv.part", b"x")
    place.put("in/a.csv", b"x")
    assert job(api.finish(run), "wait")["output"] == [place.path("in/a.csv")]
    assert [each["id"] for each in ok(api.get("runs"))["items"]] == [run["id"]]
    left = """select 1 from workspaces w where name = %s and (
        exists (select from watches where workspace_id = w.id)
        or exists (select from runs where workspace_id = w.id and cause = 'probe'))"""
    eventually(lambda: not stack.sql(left, api.workspace))


def test_a_wait_goes_on_while_any_of_its_files_is_still_being_written(api, folder_in):
    folder = folder_in("sftp")
    api.apply(folder.connection(options={"quiet_for": "1h"}), workflow(wait(folder.path("*.csv"))))
    folder.put("a.csv", b"whole", age=10**4)
    folder.put("b.csv", b"half")
    run = api.start()
    reason(api, run, "still being written: 1")
    api.apply(folder.connection())
    assert job(api.finish(run), "wait")["output"] == [folder.path("a.csv"), folder.path("b.csv")]


def test_a_wait_fails_on_wrong_credentials_or_a_missing_grant(api, folder_in):
    folder = folder_in("sftp")
    api.apply(folder.connection(user="stranger"), workflow(wait(folder.path("a.csv"))))
    refused = api.start()
    service(api, "bot", "editor", grants=[]).apply(workflow(wait(folder.path("*")), name="bots"))
    assert 'may not use connection "partner"' in error_of(api.run("bots"), "wait")
    assert "cannot look for" in (error := error_of(api.finish(refused), "wait"))
    assert 'connection "partner"' in error


def test_each_new_file_or_version_starts_one_run_of_its_own_workflow(api, place):
    place.put("in/before.csv", b"x", age=100)
    if place.kind == "s3":
        time.sleep(1)  # its times are in whole seconds
    filled = {"if": "#{Event.data.size > 0}"}
    taker = listening(place.path("in/*.csv"), **filled)
    api.apply(taker, listening(place.path("other/"), name="other"))
    why(api, "last looked")
    for name, data in {"a.csv": b"1", "empty.csv": b"", "b.txt": b"1"}.items():
        place.put(f"in/{name}", data, age=10**8)
    eventually(lambda: started_for(api) == ["a.csv"])
    assert "filtered out" in why(api, "made no run")
    ok(api.post("workflows/w/stop"))
    place.put("in/a.csv", b"22")
    ok(api.post("workflows/w/start"))
    eventually(lambda: started_for(api) == ["a.csv"] * 2)
    api.apply(listening(place.path("in/*.c*"), **filled))
    place.put("in/last.csv", b"1")
    eventually(lambda: "last.csv" in started_for(api))
    assert started_for(api) == ["a.csv", "a.csv", "last.csv"]
    assert ok(api.get("workflows/other/ticks"))["items"] == []


def test_a_file_that_two_patterns_match_goes_to_the_first_trigger_that_takes_it(api, place):
    taker = listening(place.path("in/*.csv"), **{"if": "#{Event.data.size > 1}"})
    small = {"file": place.path("in/a*"), "params": {"file": "small #{Event.data.name}"}}
    api.apply(taker | {"events": [*taker["events"], small | {"poll_interval": "1s"}]})
    for name, data in {"a1.csv": b"1", "a2.csv": b"22", "b1.csv": b"1"}.items():
        place.put(f"in/{name}", data)
    eventually(lambda: len(ok(api.get("workflows/w/ticks"))["items"]) == 3)
    assert started_for(api) == ["a2.csv", "small a1.csv"]


@pytest.mark.wide
def test_looks_that_keep_failing_are_shown_and_alert_once_and_then_catch_up(api, folder_in, site):
    folder = folder_in("sftp")
    told = failures_told(api, site)
    api.apply(folder.connection(user="stranger"), listening(folder.path(), alerts=told))
    assert 'connection "partner"' in why(api, "have failed since")
    folder.put("a.csv", b"x")
    eventually(lambda: subjects(api))
    api.apply(folder.connection())
    eventually(lambda: started_for(api) == ["a.csv"])
    assert subjects(api) == ["w cannot look for its files"]


@pytest.mark.wide
def test_a_workflow_that_writes_its_own_files_is_held_until_it_is_started_again(
    stack, api, folder_in, site, scratch
):
    folder = folder_in("sftp")
    (folder.folder / "in").symlink_to(scratch)
    writer = bash("write", f"echo > {scratch}/$RANDOM-$RANDOM.csv")
    api.apply(listening(folder.path("in/*.csv"), writer, alerts=failures_told(api, site)))
    why(api, "last looked")
    (scratch / "first.csv").touch()
    why(api, "wait until it has been idle")
    # As if all the longer pauses had passed.
    its = "workspace_id = (select id from workspaces where name = %s)"
    chain = f'{{"length": {CERTAIN - 1}, "has_started": true}}'
    change = "state = jsonb_set(state::jsonb, '{chain}', %s)::json"
    stack.sql(f"update watches set {change} where {its}", chain, api.workspace)
    api.run(params={"file": "by hand"})
    why(api, "seems to write them itself")
    eventually(lambda: subjects(api) == ["w starts itself in a loop"])
    count = len(started_for(api))
    ok(api.post("workflows/w/stop"))
    ok(api.post("workflows/w/start"))
    eventually(lambda: len(started_for(api)) > count)
    ok(api.post("workflows/w/stop"))
    api.finish(ok(api.get("runs"))["items"][0])  # it writes to the folder that is about to go


@pytest.mark.wide
def test_among_100_000_files_one_new_one_starts_one_run(stack, api, folder_in):
    folder = folder_in("sftp")
    for number in range(100_000):
        folder.put(f"{number // 1000}/{number}.csv", b"", age=100)
    api.apply(listening(folder.path()))
    count = """select count(*) from seen_files join watches on id = watch_id
        where workspace_id = (select id from workspaces where name = %s)"""
    eventually(lambda: stack.sql(count, api.workspace) == [(100_000,)], 600)
    folder.put("7/late.csv", b"x", age=10**8)
    assert eventually(lambda: started_for(api), 200) == ["late.csv"]


@pytest.mark.wide
@pytest.mark.timeout(600)
def test_each_file_starts_one_run_through_kills_with_two_supervisors_and_no_free_slot(request):
    with Stack(lease="5s", slots=1) as own, own.serve("supervisor"):
        api = own.api()
        folder = places.folder_in("sftp", request, api)
        hog = workflow(bash("hog", "sleep 1000"), name="hog", mode="continuous")
        api.apply(listening(folder.path()), hog)
        ok(api.post("workflows/hog/start"))
        why(api, "last looked")
        names = []
        for part in ("supervisor", "executor-default", "api", "supervisor"):
            for number in range(30):
                names.append(f"{len(names):03}.csv")
                folder.put(names[-1], b"x", age=number * 10**6)
                time.sleep(0.1)
            own.kill(part)

        def taken():
            found = ok(api.get("runs?workflow=w&limit=1000"))["items"]
            return sorted(run["params"]["file"] for run in found)

        eventually(lambda: set(taken()) == set(names), 120)
        assert taken() == names
        assert own.sql("select count(*) < 3 from runs where cause = 'probe'") == [(True,)]
