"""Script jobs as pods, against a mock of Kubernetes that really runs the containers."""

import json
import sys
import uuid
from pathlib import Path

import httpx
import kubernetes_validate
import pytest

from tests.support.api import PLAIN_HTTP, bash, error_of, job, ok, workflow
from tests.support.jobs import lines
from tests.support.managers import Kubernetes
from tests.support.people import service
from tests.support.snapshots import apply_project
from tests.support.waiting import eventually

SECRET = "hunter2-Zq9"
IN_POD = {"image": "acme/train:3", "cluster": "c", "poll_interval": 1}

EXTRACT = """
import pathlib, pyarrow
def orders(count):
    pathlib.Path("out").mkdir()
    pathlib.Path("out/seen").write_text(pathlib.Path("given").read_text().strip() + " and back")
    return pyarrow.table({"n": list(range(count))})
"""


@pytest.fixture
def kubernetes(api):
    with Kubernetes() as server:
        api.apply(server.cluster())
        yield server


@pytest.fixture
def start(api):
    def starting(script="true", **keys):
        api.apply(workflow(bash("j", script, **IN_POD | keys)))
        return api.start()

    return starting


def endings(api, run):
    attempts = job(api.finish(run), "j")["attempts"]
    return [(each["failure"] or each["state"], each["error"]) for each in attempts]


def waits(api, run, text):
    eventually(lambda: text in (job(api.read(run), "j")["reason"] or ""))


def gated(scratch):
    return f"echo $$ >> {scratch}/started; until [ -e {scratch}/open ]; do sleep 0.05; done; "


def test_a_script_runs_once_with_its_files_and_secrets_and_holds_no_slot(
    stack, api, kubernetes, start, scratch
):
    api.secret("s", SECRET)
    ok(api.put("files/rates.txt", content=b"1.5"))
    kubernetes.runs = True
    kubernetes.fail("POST .*/pods$", 504, "the answer was lost", after_doing_it=True)
    script = (
        'exec > >(tee copy); read -r answer; echo "given $1 $TOKEN $answer"; env | sed "s/=.*//"; '
        f"{gated(scratch)} cat rates.txt"
    )
    given = {"args": "${secret.s}", "env": {"TOKEN": "${secret.s}"}, "stdin": "yes"}
    run = start(script, files=["rates.txt"], cpu=0.5, memory="4g", **given)
    eventually(lambda: "given *** *** yes\n" in api.logs(run, "j", stream="run"))
    waits(api, run, "it runs in its pod")
    holder = "select executor from attempts where run_id = %s"
    eventually(lambda: stack.sql(holder, run["id"]) == [(None,)])

    [pod], ticket = kubernetes.pods, kubernetes.secret["stringData"]["ticket"]
    for manifest in (pod, kubernetes.secret):
        kubernetes_validate.validate(manifest, "1.33", strict=True)
    assert SECRET not in json.dumps([pod, kubernetes.secret])
    agent, own = pod["spec"]["containers"]
    assert own["resources"]["limits"] == {"cpu": "500m", "memory": "4096Mi"}
    assert "env" not in own
    assert pod["spec"]["automountServiceAccountToken"] is False
    env = {each["name"]: each.get("value") for each in agent["env"]}
    url = f"{env['HEADRACE_URL']}/api/v1/drivers/{env['HEADRACE_ATTEMPT']}/claim"
    headers = {"Headrace-Ticket": ticket, "Headrace-Driver": str(uuid.uuid4())}
    assert httpx.put(url, headers=headers, timeout=60, **PLAIN_HTTP).status_code == 410

    (scratch / "open").touch()
    assert endings(api, run) == [("succeeded", None)]
    assert job(api.read(run), "j")["output"] == "1.5"
    assert "HEADRACE" not in api.logs(run, "j", stream="run")
    submitted = api.logs(run, "j", stream="submit")
    assert submitted.count("Running this bash script with the arguments '***'") == 1
    assert "Read the file rates.txt" in submitted
    assert len(lines(scratch / "started")) == 1
    assert kubernetes.is_deleted()


def assert_a_project_runs(api, in_pod):
    """The image must have this machine's Python."""
    call = {"name": "j", "type": "python", "call": "shop.extract:orders", "with": {"count": 3}}
    call |= {"after": ["first"], "artifacts": ["out/*"]}
    jobs = (
        bash("first", "echo there >given", artifacts=["given"]),
        call | in_pod | {"env": {"PATH": str(Path(sys.executable).parent)}},
        bash("last", "cat out/seen", after=["j"]),
    )
    apply_project(api, {"shop/__init__.py": "", "shop/extract.py": EXTRACT}, workflow(*jobs))
    run = api.run()
    assert (run["reason"], job(run, "last")["output"]) == (None, "there and back")
    assert api.result(run, "j")["rows"] == [[0], [1], [2]]


def test_a_projects_function_gets_and_gives_artifacts_and_returns_a_frame(api, kubernetes):
    kubernetes.runs = True
    assert_a_project_runs(api, IN_POD)


def assert_paths_run(api, keys):
    files = {
        "bin/go.sh": '. "${0%/*}/words.sh"\necho "$0 $WORD"\n',
        "bin/words.sh": "WORD=sourced\n",
        "shop/main.py": "import beside\nbeside.fail()\n",
        "shop/beside.py": "def fail():\n    raise KeyError(1)\n",
    }
    jobs = (
        {"name": kind, "type": kind, "path": path, "script": files[path], "after": after, **keys}
        for kind, path, after in (("bash", "bin/go.sh", []), ("python", "shop/main.py", ["bash"]))
    )
    apply_project(api, files, workflow(*jobs))
    run = api.run()
    assert job(run, "bash")["output"] == "bin/go.sh sourced"
    assert error_of(run, "python").endswith("line 2 of shop/beside.py, in fail: KeyError: 1")


@pytest.mark.wide
def test_a_script_runs_under_its_path(api, kubernetes):
    kubernetes.runs = True
    assert_paths_run(api, IN_POD)


def test_a_failure_names_its_line_and_the_retry_waits_until_the_old_pod_is_gone(api, kubernetes):
    kubernetes.runs = kubernetes.keeps_deleted = True
    failing = {"name": "j", "type": "python", "script": "\n1 / 0", "retry": {"max": 1}}
    api.apply(workflow(failing | IN_POD))
    run = api.start()
    waits(api, run, "it waits until the pod of an earlier attempt")
    assert len(kubernetes.pods) == 1
    kubernetes.runs = kubernetes.keeps_deleted = False
    eventually(lambda: len(kubernetes.pods) == 2 and kubernetes.secret)
    with kubernetes.lock:
        kubernetes.forget()
    assert endings(api, run) == [
        ("error", "exit status 1: line 2: ZeroDivisionError: division by zero"),
        ("lost", "its pod was deleted"),
    ]


def test_a_stop_reaches_the_script_and_is_confirmed_only_when_the_pod_is_gone(
    api, kubernetes, start, scratch
):
    kubernetes.runs = kubernetes.keeps_deleted = True
    run = start(f"trap 'echo tidied; exit 0' TERM; {gated(scratch)}")
    eventually(lambda: lines(scratch / "started"))
    api.command(run, "cancel")
    eventually(kubernetes.script.has_ended)
    assert api.read(run, wait=1)["state"] == "cancelling"
    kubernetes.keeps_deleted = False
    assert endings(api, run) == [("cancelled", None)]
    assert api.logs(run, "j", stream="run").endswith("tidied\n")


def test_a_container_that_runs_out_of_memory_says_so(api, kubernetes, start, scratch):
    kubernetes.runs = True
    run = start(gated(scratch), memory="64m")
    eventually(lambda: lines(scratch / "started"))
    kubernetes.script.kill("job", "OOMKilled")
    error = 'out of memory: the script needs more than its "memory" of 64m'
    assert endings(api, run) == [("error", error)]


def test_a_script_ends_with_its_agent_and_restarted_containers_run_nothing(
    api, kubernetes, start, scratch
):
    kubernetes.runs = True
    run = start(gated(scratch))
    eventually(lambda: lines(scratch / "started"))
    with kubernetes.lock:  # no poll sees it yet
        pod = kubernetes.script
        pod.kill("agent")
        eventually(lambda: pod.has_ended("job"))
        pod.start("agent")
        eventually(pod.has_ended)
        assert "ran nothing" in pod.log("agent")
        pod.start("job")
        eventually(pod.has_ended)
    assert endings(api, run) == [("lost", "Headrace's agent in its pod ended with status 137")]
    assert len(lines(scratch / "started")) == 1


def test_it_says_why_a_pod_is_pending_also_when_it_times_out(stack, api, kubernetes, start):
    kubernetes.fail("POST .*/pods$", 403, "exceeded quota: jobs")
    run = start()
    eventually(lambda: kubernetes.secret)
    full = "0/3 nodes are available: 3 Insufficient memory"
    unschedulable = {"type": "PodScheduled", "status": "False", "message": full}
    kubernetes.pod["status"]["conditions"] = [unschedulable]
    waits(api, run, full)
    stack.sql("update attempts set timeout = '1s', due_at = now() where run_id = %s", run["id"])
    eventually(kubernetes.is_deleted)
    kubernetes.pod = None
    error = f"timed out after 1s; it had not started: its pod is pending: {full}"
    assert endings(api, run) == [("timeout", error)]
    assert "It waits for room in its namespace" in api.logs(run, "j")


def test_a_missing_image_an_eviction_and_a_copy_of_the_pod_end_the_attempt(api, kubernetes, start):
    def ending_after(change):
        run = start()
        waits(api, run, "its pod is pending")
        change()
        [ending] = endings(api, run)
        assert kubernetes.is_deleted()
        kubernetes.forget()
        return ending

    missing = {"waiting": {"reason": "ErrImagePull", "message": "acme/train:3: not found"}}
    evicted = {"phase": "Failed", "reason": "Evicted", "message": "The node was low on memory."}
    assert [
        ending_after(lambda: kubernetes.show("Pending", missing)),
        ending_after(lambda: kubernetes.pod.update(status=evicted)),
        ending_after(lambda: kubernetes.pod["metadata"].update(uid="another")),
    ] == [
        ("error", "its image could not be pulled: acme/train:3: not found"),
        ("lost", "its pod was evicted: The node was low on memory."),
        ("lost", "its pod was deleted"),
    ]


def test_the_cluster_alone_decides_the_pods_account_user_and_nodes(api, kubernetes, start):
    keys = {"script_service_account": "scripts", "service_account": "spark", "run_as_user": 1000}
    keys |= {"pull_secrets": "ghcr", "node_selector": {"a": "b"}, "tolerations": [{"key": "gpu"}]}
    api.apply(kubernetes.cluster(**keys))
    run = start()
    spec = eventually(lambda: kubernetes.pod)["spec"]
    assert (spec["serviceAccountName"], spec["automountServiceAccountToken"]) == ("scripts", True)
    assert (spec["securityContext"]["runAsUser"], spec["nodeSelector"]) == (1000, {"a": "b"})
    assert spec["imagePullSecrets"] == [{"name": "ghcr"}]
    assert spec["tolerations"] == [{"key": "gpu", "operator": "Exists"}]
    waits(api, run, "its pod is pending")
    kubernetes.pod = None
    api.finish(run)


def test_what_cannot_work_is_refused_before_any_pod_is_made(api, kubernetes, start):
    def error(**keys):
        return error_of(api.finish(start(**keys)), "j")

    limited = service(api, "bot", "editor", grants=["connection/*"])
    refused = limited.try_apply(workflow(bash("j", **IN_POD)))
    assert (refused.status_code, "cluster/c" in refused.text) == (403, True)
    api.secret("s", "private-build")
    assert error(image="acme/${secret.s}").startswith("`image` holds a secret")
    api.apply(kubernetes.cluster(token="expired-token"))
    assert error() == "Kubernetes answered 401: Unauthorized"
    api.apply(kubernetes.cluster(agent_image=None))
    assert 'the cluster "c" needs `agent_image`' in error()
    assert not kubernetes.pods
