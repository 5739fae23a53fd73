import base64
import gzip
import json
from itertools import pairwise

import pytest

from tests.support.api import bash, job, workflow
from tests.support.waiting import eventually

POLL = {
    "url": "/status/#{Response.json.id}",
    "until": "#{Response.json.state == 'done'}",
    "fail_if": "#{Response.json.state == 'failed'}",
}
BUSY, DONE = (200, '{"state": "busy"}'), (200, '{"state": "done"}')


@pytest.fixture
def service(api, site):
    keys = {"url": f"{site.url}/v2", "token": "t0ken-1", "headers": {"X-Api-Key": "k3y-1"}}
    api.apply({"kind": "Connection", "name": "service", **keys})
    return "service"


@pytest.fixture
def polled(do, site):
    def run(*answers, first='{"id": 7}', **poll):
        site.on("/status/7", *answers)
        url = site.on("/start", (202, first))
        return do("http", method="POST", url=url, poll=POLL | poll, poll_interval="1s")

    return run


def test_a_request_goes_under_its_connection_with_its_credentials(do, site, service):
    site.on("/v2/orders", (201, "made"))
    keys = {"query": {"q": "a b&c"}, "headers": {"X-Note": "é"}, "json": {"n": "#{1 + 1}"}}
    done = do("http", connection=service, method="POST", url="/orders?x=1", **keys)
    [seen] = site.seen
    assert (done["output"], seen.path) == ("made", "/v2/orders?x=1&q=a%20b%26c")
    assert (seen.headers["Authorization"], seen.headers["X-Api-Key"]) == ("Bearer t0ken-1", "k3y-1")
    assert seen.headers["X-Note"].encode("latin-1").decode() == "é"
    assert (seen.headers["Content-Type"], json.loads(seen.body)) == ("application/json", {"n": 2})


def test_a_connections_user_and_password_are_basic_authentication(api, do, site):
    url = site.on("/", (200, ""))
    api.apply({"kind": "Connection", "name": "c", "url": url, "user": "me", "password": "p@ss:1"})
    do("http", connection="c", method="POST", form={"a": "1 2"})
    assert base64.b64decode(site.seen[0].headers["Authorization"].split()[1]) == b"me:p@ss:1"
    assert site.seen[0].body == b"a=1+2"


def test_expect_decides_what_succeeds(do, site):
    assert do("http", url=site.url, expect=[404])["output"] == "no such page"
    assert do("http", url=site.url)["error"] == "404 Not Found, not 2xx: no such page"


def test_retries_keep_the_idempotency_key_and_another_run_does_not(api, do, site):
    do("http", url=site.on("/", (503, ""), (200, "")), retry={"max": 1})
    api.run()
    first, retry, other = (seen.headers["Idempotency-Key"] for seen in site.seen)
    assert first == retry != other


def test_credentials_follow_a_redirect_only_on_their_own_origin(do, site, other_site, service):
    site.on("/v2/a", (307, "", {"Location": "/v2/b"}))
    site.on("/v2/b", (307, "", {"Location": other_site.on("/c", (200, "there"))}))
    done = do("http", connection=service, method="PUT", url="a", body="x", headers={"X-Own": "1"})
    private = {"Authorization", "X-Api-Key", "X-Own"}
    assert (done["output"], other_site.seen[0].body) == ("there", b"x")
    assert private <= set(site.seen[1].headers)
    assert not private & set(other_site.seen[0].headers)


def test_a_url_on_another_origin_gets_nothing_of_the_connection(do, other_site, service):
    do("http", connection=service, url=other_site.on("/", (200, "")))
    assert not {"Authorization", "X-Api-Key"} & set(other_site.seen[0].headers)


def test_a_post_that_has_moved_fails_rather_than_become_a_get(do, site):
    url = site.on("/old", (301, "", {"Location": site.on("/new", (200, ""))}))
    assert "POST was not taken" in do("http", method="POST", url=url)["error"]


def test_a_loop_of_redirects_ends(do, site):
    assert "redirects" in do("http", url=site.on("/", (302, "", {"Location": "/"})))["error"]


def test_no_cookie_passes_between_jobs(api, do, site):
    do("http", url=site.on("/", (200, "", {"Set-Cookie": "session=1"})))
    api.run()
    assert "Cookie" not in site.seen[1].headers


def test_a_body_is_read_in_its_own_character_set(do, site):
    headers = {"Content-Type": "text/plain; charset=latin-1", "Content-Encoding": "gzip"}
    assert (
        do("http", url=site.on("/", (200, gzip.compress(b"caf\xe9"), headers)))["output"] == "café"
    )


def test_a_huge_compressed_body_gives_a_short_start(do, site):
    answer = (200, gzip.compress(b"x" * 100_000_000, 1), {"Content-Encoding": "gzip"})
    done = do("http", url=site.on("/", answer))
    assert (done["state"], done["output"][:1000]) == ("succeeded", "x" * 1000)


def test_an_answer_that_breaks_off_is_a_failure(do, site):
    url = site.on("/", (200, "half", {"Content-Length": 8}))
    assert do("http", url=url)["error"].startswith("no whole answer from")


def test_polling_outlasts_passing_faults_and_logs_only_changes(api, site, polled):
    done = polled(BUSY, BUSY, (503, ""), "drop", (429, ""), DONE)
    assert (done["state"], done["output"], len(done["attempts"])) == ("succeeded", DONE[1], 1)
    assert [seen.method for seen in site.seen] == ["POST"] + ["GET"] * 6
    log = api.logs(done["run"], "j", stream="run")
    assert log.startswith("202 Accepted")
    assert (log.count("busy"), log.count("Poll:")) == (1, 5)


def test_retries_and_polls_wait_as_long_as_the_server_asks(api, site):
    later = {"Retry-After": "2"}
    site.on("/status/7", (403, "", later), DONE)
    jobs = {
        "retried": {"url": site.on("/a", (429, "", later), (200, "")), "retry": {"max": 1}},
        "polled": {"url": site.on("/b", (202, '{"id": 7}', later)), "poll": POLL},
        "too-long": {"url": site.on("/c", (503, "", {"Retry-After": 90000})), "retry": {"max": 1}},
    }
    run = api.run_jobs(*({"name": name, "type": "http", **keys} for name, keys in jobs.items()))
    assert [job(run, name)["state"] for name in jobs] == ["succeeded", "succeeded", "failed"]
    for paths, waits in ((["/a"], 1), (["/b", "/status/7"], 2)):
        times = [seen.at for seen in site.seen if seen.path in paths]
        assert [b - a >= 2 for a, b in pairwise(times)] == [True] * waits
    [attempt] = job(run, "too-long")["attempts"]
    assert "Retry-After: 1d1h, longer than the 1d that a job waits" in attempt["error"]


def test_an_output_with_replaced_characters_says_so_and_is_not_passed_on(api, site):
    url = site.on("/", (200, b"caf\xe9"))
    run = api.run_jobs(
        {"name": "j", "type": "http", "url": url},
        bash("each", "printf 'caf\\351'", for_each=[1]),
        bash("reader", "echo '${jobs.j.output}'", after=["j"]),
    )
    assert (job(run, "j")["output"], job(run, "j")["state"]) == ("caf\ufffd", "succeeded")
    assert [job(run, name)["output_changed"] for name in ("j", "each")] == ["replaced"] * 2
    assert "not valid utf-8" in api.logs(run, "j", stream="run")
    assert "not valid text" in job(run, "reader")["reason"]


def test_polling_fails_when_the_work_has(polled):
    assert "disk full" in polled((200, '{"state": "failed", "why": "disk full"}'))["error"]


def test_a_poll_that_is_refused_fails_unless_the_job_reads_the_status(polled):
    assert "401" in polled((401, "{}"))["error"]
    until = {"until": "#{Response.status == 200}", "fail_if": None}
    assert polled((404, ""), DONE, **until)["state"] == "succeeded"


def test_the_first_answer_may_give_the_whole_url_on_its_own_origin_only(polled, site, other_site):
    def told(url):
        return polled(DONE, first=json.dumps({"at": url}), url="#{Response.json.at}")

    assert told(f"{site.url}/status/7")["state"] == "succeeded"
    assert told("/status/7")["state"] == "succeeded"
    assert "points to" in told(other_site.url)["error"]
    assert other_site.seen == []


def test_a_polled_job_holds_no_slot_and_can_be_cancelled(stack, api, site):
    site.on("/status/7", BUSY)
    keys = {"url": site.on("/start", (202, '{"id": 7}')), "poll": POLL, "pool": api.workspace}
    api.apply(workflow({"name": "j", "type": "http", **keys}))
    with stack.serve("executor", "--pool", api.workspace, "--slots", "1"):
        run = api.start()
        eventually(lambda: len(site.seen) > 1)
        assert api.run_jobs(bash("b", pool=api.workspace), name="other")["state"] == "succeeded"
        api.command(run, "cancel")
        assert job(api.finish(run), "j")["state"] == "cancelled"
