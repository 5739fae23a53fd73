"""Pods on a real kube-apiserver that enforces `restricted`, with the chart's role, in podman."""

import json
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.deploy.containers import ROOT
from tests.deploy.release import TRIAL, render
from tests.integration.jobs.test_pods import assert_a_project_runs
from tests.support.api import bash, error_of, job, ok, workflow
from tests.support.kube_apiserver import KubeApiserver, KubeNode
from tests.support.kubelet import AGENT_IMAGE, ENTRYPOINT, PodOfContainers
from tests.support.podman import TOOLS, Podman
from tests.support.spark import SPARK_HOME, application, jdk, upload
from tests.support.waiting import eventually

pytestmark = [pytest.mark.wide, pytest.mark.timeout(1500)]

SECRET = "hunter2-Zq9"
IMAGE, SPARK_IMAGE = "localhost/team:1", "localhost/spark:1"
IN_POD = {"image": IMAGE, "cluster": "c"}
PODS = "/api/v1/namespaces/jobs/pods"
# As in the images that Spark's own tool builds, uid 185 has no name until the entrypoint has run.
NAMES_ITS_USER = 'echo "spark:x:$(id -u):0::/tmp:/bin/false" >>/etc/passwd && exec "$@"\n'


def lent(*folders):
    system = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ssl")
    present = [each for each in dict.fromkeys(map(Path, (*system, *folders))) if each.exists()]
    return ["--network=host", *(f"--volume={each.resolve()}:{each}:ro" for each in present)]


@pytest.fixture(scope="module")
def server():
    with KubeApiserver() as running:
        running.restricted_namespace("jobs")
        for each in render(TRIAL | {"jobNamespaces": ["jobs"]}).values():
            if each["metadata"].get("namespace") == "jobs":
                running.create("jobs", each)
        yield running


@pytest.fixture(scope="module")
def node(server, tmp_path_factory):
    etc = tmp_path_factory.mktemp("etc")
    (etc / "passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (etc / "entrypoint").write_text(NAMES_ITS_USER)
    (etc / "passwd").chmod(0o666)
    with Podman() as podman:
        own = ["USER root", 'ENTRYPOINT ["/bin/false"]', "ENV FROM_IMAGE=yes"]
        podman.image(IMAGE, (*TOOLS, "id", "ln", "grep"), python=(), changes=own)
        podman.image(AGENT_IMAGE, changes=[f"ENTRYPOINT {json.dumps(ENTRYPOINT)}"])
        podman.image(SPARK_IMAGE, changes=['ENTRYPOINT ["/bin/sh", "/etc/entrypoint"]'])
        java = (jdk(), *Path("/etc").glob("java-*"), *jdk().parents[2].glob("etc"))
        borrowed = {
            AGENT_IMAGE: lent(ROOT, sys.prefix, sys.base_prefix),
            SPARK_IMAGE: [
                *lent(SPARK_HOME, *java),
                *(f"--volume={etc / name}:/etc/{name}" for name in ("passwd", "entrypoint")),
                *(f"--env=JAVA_HOME={jdk()}", f"--env=SPARK_HOME={SPARK_HOME}"),
            ],
        }
        run_pod = partial(PodOfContainers, podman=podman, borrowed=borrowed)
        with KubeNode(server, "jobs", run_pod) as running:
            yield running


@pytest.fixture(autouse=True)
def cluster(api, server, node):
    api.secret("s", SECRET)
    place = {"master": f"k8s://{server.url}", "namespace": "jobs", "deploy_mode": "cluster"}
    login = {"token": server.token_of("jobs", "headrace-pods"), "certificate": server.certificate}
    keys = {"agent_image": AGENT_IMAGE, "image": SPARK_IMAGE, "pull_secrets": ["registry"]}
    keys |= {"node_selector": {"pool": "jobs"}, "tolerations": [{"key": "jobs"}]}
    api.apply({"kind": "Cluster", "name": "c", **place, **login, **keys})
    yield
    eventually(lambda: not node.pods())


def printed(api, run, text):
    eventually(lambda: text in api.logs(run, "j", stream="run"), 200)


def test_a_script_runs_unprivileged_in_an_image_whose_user_is_root(api, node):
    script = """
        echo "$TOKEN" >/dev/stderr
        mkdir /headrace/start/x 2>/dev/null && exit 1
        [ ! -e /headrace/agent ]
        grep -qs HEADRACE_TICKET /proc/*/environ && exit 2
        grep -q 'CapBnd:.0*$' /proc/self/status
        echo "$(id -u) $FROM_IMAGE"
    """
    run = api.run_jobs(
        bash("j", script, env={"TOKEN": "${secret.s}"}, cpu=1, memory="1g", **IN_POD)
    )
    assert (error_of(run, "j"), job(run, "j")["output"]) == (None, "65534 yes")
    assert "***\n" in api.logs(run, "j", stream="run")
    stored = node.seen[-1]
    assert SECRET not in json.dumps(stored)
    assert [each["name"] for each in stored["spec"]["volumes"]] == ["agent", "work", "start"]


def test_a_project_runs_and_a_link_brings_nothing_out_of_the_agents_container(api):
    assert_a_project_runs(api, IN_POD | {"image": AGENT_IMAGE})
    run = api.run_jobs(bash("j", "ln -s /proc/self/environ out", artifacts=["out"], **IN_POD))
    assert (run["state"], "link" in error_of(run, "j")) == ("failed", True)


def test_a_stop_reaches_every_process_and_an_eviction_is_named(api, server, node):
    script = (
        "import os, signal, time\n"
        "if not os.fork(): os.setsid()\n"
        "signal.signal(signal.SIGTERM, lambda *_: (print('tidied'), os._exit(0)))\n"
        "print('waiting'); time.sleep(600)"
    )
    api.apply(
        workflow({"name": "j", "type": "python", "script": script, "retry": {"max": 1}} | IN_POD)
    )
    run = api.start()
    printed(api, run, "waiting")
    [name] = node.running
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    ok(server.admin.post(f"{PODS}/{name}/eviction", json=eviction))
    eventually(lambda: len(job(api.read(run), "j")["attempts"]) == 2)
    eventually(lambda: api.logs(run, "j", stream="run", attempt=2).count("waiting") == 2, 200)
    api.command(run, "cancel")
    evicted, cancelled = job(api.finish(run), "j")["attempts"]
    assert not node.pods()
    assert (evicted["failure"], cancelled["state"]) == ("lost", "cancelled")
    assert evicted["error"].startswith("its pod was evicted: Eviction API")
    assert api.logs(run, "j", stream="run", attempt=2).count("tidied") == 2


def test_sparks_driver_runs_as_uid_185_and_its_executors_pods_would_be_admitted(api, server):
    program = "import os\nprint(os.getuid(), open('headrace-executor-pod.json').read())"
    api.apply(workflow(application(cluster="c", program=upload(api, "p.py", program))))
    run = api.start()
    eventually(lambda: api.read(run, wait=10)["state"] in ("succeeded", "failed"), 400)
    assert error_of(api.read(run), "j") is None
    uid, _, template = api.logs(run, "j", stream="run").partition("\n")[0].partition(" ")
    assert uid == "185"
    pod = json.loads(template) | {"metadata": {"name": "executor"}}
    pod["spec"]["containers"][0]["image"] = SPARK_IMAGE
    ok(server.admin.post(PODS, params={"dryRun": "All"}, json=pod))
    del pod["spec"]["securityContext"]
    assert "PodSecurity" in server.admin.post(PODS, params={"dryRun": "All"}, json=pod).text
