"""Cluster mode on YARN and Kubernetes, against local servers that answer as documented."""

import json
import uuid

import httpx
import kubernetes_validate
import pytest

from tests.integration.spark.sql.cells import SELECT, ZONE, assert_cells
from tests.support.api import job, ok, workflow
from tests.support.managers import Kubernetes, Yarn
from tests.support.spark import application, upload
from tests.support.waiting import eventually

SECRET = "hunter2-Zq9"
PROGRAM = """
import json, sys
print("given", sys.argv[1])
rows = [["n", "text"], *([n, "x" * 100] for n in range(20_000))]
print("headrace:result", json.dumps(rows), "headrace:end", sep="\\n")
"""


@pytest.fixture
def yarn(api):
    with Yarn() as server:
        api.apply(server.cluster(hadoop_user="ada", conf={"spark.executor.instances": "1"}))
        yield server


@pytest.fixture
def kubernetes(api):
    with Kubernetes() as server:
        keys = {"service_account": "spark", "hosts": {"lake.test": "127.0.0.9"}}
        api.apply(server.cluster(versions={"4.1": "spark:4.1"}, **keys))
        yield server


@pytest.fixture
def start(api):
    def starting(**keys):
        api.secret("s", SECRET)
        program = upload(api, "p.py", PROGRAM)
        given = {"args": "${secret.s}", "conf": {"spark.login": "${secret.s}"}, "poll_interval": 1}
        api.apply(workflow(application(cluster="c", program=program, **given | keys)))
        return api.start()

    return starting


def ending(api, run):
    [attempt] = job(api.finish(run), "j")["attempts"]
    return attempt["failure"] or attempt["state"], attempt["error"]


def logged(api, run, text):
    eventually(lambda: text in api.logs(run, "j"))


@pytest.mark.timeout(600)
@pytest.mark.wide
def test_yarn_runs_a_script_once_on_its_executor_and_gives_a_typed_table(api, yarn):
    yarn.runs = True
    yarn.fail("POST .*/apps$", 503, "the answer was lost", after_doing_it=True)
    api.secret("s", SECRET)
    script = {"kind": "Script", "name": "j", "language": "spark_sql", "cluster": "c"}
    text = f"create temp view v as select '${{secret.s}}' from range(1);\n{SELECT} from v"
    api.apply({"kind": "Workspace", "timezone": ZONE}, script | {"text": text})
    run = ok(api.post("scripts/j/runs"))
    eventually(lambda: api.read(run, wait=10)["ended_at"], 400)
    assert ending(api, run) == ("succeeded", None), api.logs(run, "j")
    assert_cells(api.result(run, "j"))
    assert "Statement 2, line 2: 1 row (" in api.logs(run, "j", stream="run")
    assert f"RUNNING, as the application {yarn.ID}" in api.logs(run, "j", stream="submit")
    assert "Finished task" in (yarn.folder / "executor/stderr").read_text()
    [sent] = yarn.submissions
    assert (sent["application-id"], sent["max-app-attempts"]) == (yarn.ID, 1)
    assert SECRET not in json.dumps(sent) + (yarn.folder / "stdout").read_text()
    assert {query["user.name"] for _, query, _ in yarn.requests} == {"ada"}


def test_yarn_is_followed_through_an_outage_and_its_log_gives_the_cause(api, yarn, start):
    run = start(queue="nightly", app_name="sums")
    logged(api, run, "State: ACCEPTED")
    [sent] = yarn.submissions
    assert (sent["queue"], sent["application-name"]) == ("nightly", "sums")
    yarn.fail("GET", 500, "the ResourceManager is restarting")
    logged(api, run, "answered 500: the ResourceManager is restarting")
    yarn.log = "Error: Could not find or load main class\n"
    yarn.app |= {"state": "FINISHED", "finalStatus": "FAILED", "diagnostics": "exit 1\n\tat Main"}
    assert ending(api, run) == ("error", f"it ended as FAILED: exit 1: {yarn.log.strip()}")


def test_output_that_comes_after_yarns_word_of_success_is_awaited(api, yarn, start):
    run = start()
    logged(api, run, "State: ACCEPTED")
    yarn.app |= {"state": "FINISHED", "finalStatus": "SUCCEEDED"}
    logged(api, run, "State: FINISHED")
    yarn.print_last('headrace:result\n[["n"], [7]]\nheadrace:end')
    assert job(api.finish(run), "j")["output"] == 7


def test_yarn_confirms_a_kill(api, yarn, start):
    run = start()
    eventually(lambda: yarn.app)
    api.command(run, "cancel")
    eventually(lambda: yarn.app.get("wasAskedToDie"))
    assert api.read(run, wait=1)["state"] == "cancelling"
    yarn.app |= {"state": "KILLED", "finalStatus": "KILLED"}
    assert ending(api, run) == ("cancelled", None)


def test_yarn_refuses_one_application_and_forgets_another(api, yarn, start):
    yarn.fail("POST .*/apps$", 400, "unknown queue: nope")
    refusal = "YARN's ResourceManager answered 400: unknown queue: nope"
    assert ending(api, start(queue="nope")) == ("error", refusal)
    run = start()
    logged(api, run, "State: ACCEPTED")
    yarn.app = None
    assert ending(api, run) == ("lost", f"YARN's ResourceManager no longer knows {yarn.ID}")
    assert len(yarn.submissions) == 1


def test_a_pod_runs_the_program_once_and_is_removed(api, kubernetes, start):
    kubernetes.runs = True
    kubernetes.fail("POST .*/pods$", 504, "the answer was lost", after_doing_it=True)
    kubernetes.fail("POST .*/secrets$", 409, "the quota has been modified")
    run = start(spark_version="4.1")
    assert ending(api, run) == ("succeeded", None)
    assert len(api.result(run, "j")["rows"]) == 20_000
    assert api.logs(run, "j", stream="run").startswith("given ***\n")
    [pod] = kubernetes.pods
    for manifest in (pod, kubernetes.secret):
        kubernetes_validate.validate(manifest, "1.33", strict=True)
    spec = pod["spec"]
    assert (spec["containers"][0]["image"], spec["serviceAccountName"]) == ("spark:4.1", "spark")
    assert spec["hostAliases"] == [{"ip": "127.0.0.9", "hostnames": ["lake.test"]}]
    assert "command" not in spec["containers"][0]  # which would skip the image's entrypoint
    assert spec["securityContext"]["runAsUser"] == 185
    assert SECRET not in json.dumps([pod, kubernetes.secret])
    assert "deletionTimestamp" in kubernetes.pod["metadata"]


def test_a_pod_that_cannot_start_says_why_and_is_cancelled_once_it_is_gone(api, kubernetes, start):
    run = start(image="nowhere:1")
    eventually(lambda: kubernetes.secret)
    kubernetes.show("Pending", {"waiting": {"reason": "ImagePullBackOff", "message": "nowhere:1"}})
    logged(api, run, "State: Pending (ImagePullBackOff: nowhere:1)")
    api.command(run, "cancel")
    eventually(lambda: "deletionTimestamp" in kubernetes.pod["metadata"])
    assert api.read(run, wait=1)["state"] == "cancelling"
    kubernetes.pod = None
    assert ending(api, run) == ("cancelled", None)


def test_a_ticket_serves_one_driver_while_its_attempt_lasts(api, kubernetes, start):
    run = start()
    ticket = eventually(lambda: kubernetes.secret)["stringData"]["ticket"]
    env = {
        each["name"]: each.get("value") for each in kubernetes.pod["spec"]["containers"][0]["env"]
    }
    first, second = str(uuid.uuid4()), str(uuid.uuid4())

    def status(method, route, driver, ticket=ticket):
        headers = {"Headrace-Ticket": ticket, "Headrace-Driver": driver}
        url = f"{env['HEADRACE_DRIVER_URL']}/{route}"
        return httpx.request(method, url, headers=headers, trust_env=False, timeout=60).status_code

    assert status("PUT", "claim", second, "wrong") == 410
    assert [status("PUT", "claim", driver) for driver in (first, second, first)] == [204, 410, 204]
    assert [status("GET", "parcel/0", driver) for driver in (first, second)] == [200, 410]
    kubernetes.log = "the last words"
    kubernetes.end(137, "OOMKilled")
    assert ending(api, run) == ("error", "it ended as Failed: OOMKilled")
    assert "the last words" in api.logs(run, "j", stream="run")
    assert status("PUT", "output/0", first) == 410


def test_kubernetes_refuses_some_pods_and_loses_another(api, kubernetes, start):
    kubernetes.fail("POST .*/pods$", 403, "exceeded quota")
    assert ending(api, start()) == ("error", "Kubernetes answered 403: exceeded quota")
    run = start()
    logged(api, run, "State: Pending")
    kubernetes.pod = None
    assert ending(api, run)[0] == "lost"
    api.apply(kubernetes.cluster(token="expired-token"))
    assert ending(api, start()) == ("error", "Kubernetes answered 401: Unauthorized")
    assert "expired-token" not in api.get("clusters/c").text
