import json
import re
import socket
import subprocess
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from headrace.service.metrics import MOST_POOLS, OTHER_POOLS, pool_labels
from tests.support.api import bash, workflow
from tests.support.debian import root_with
from tests.support.jobs import gate
from tests.support.stack import is_ready
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[3]
MONITORING = ROOT / "deploy/helm/headrace/monitoring"
SERVICES = ("api", "scheduler", "supervisor", "executor-default")


def scrape(stack, part):
    headers = {"Authorization": f"Bearer {stack.token}"} if part == "api" else {}
    answer = httpx.get(f"{stack.info['probes'][part]}/metrics", headers=headers, trust_env=False)
    assert answer.headers["content-type"].startswith("text/plain")
    return answer.text


def samples(text):
    return [each for family in text_string_to_metric_families(text) for each in family.samples]


def value(text, name, **labels):
    named = (each for each in samples(text) if each.name == f"headrace_{name}")
    return sum(each.value for each in named if labels.items() <= each.labels.items())


@pytest.fixture(scope="module")
def promtool():
    program = root_with("usr/bin/promtool", "prometheus") / "usr/bin/promtool"

    def run(*arguments, text=None):
        ended = subprocess.run([program, *arguments], input=text, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr

    return run


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def test_queues_slots_and_outcomes_are_counted_and_name_no_workflow(stack, api, scratch):
    pool, before = api.workspace[5:], scrape(stack, "supervisor")
    jobs = gate("held", scratch), bash("bad", "exit 1"), bash("each", for_each=[1, 2, 3], pool=pool)
    api.apply(workflow(*jobs, name="payroll"))
    run = api.start("payroll")
    api.job_when(run, "held", "running")
    api.job_when(run, "bad", "failed")
    for part in ("supervisor", "api"):
        eventually(lambda at=part: value(scrape(stack, at), "attempts_queued", pool=pool) == 3)
    text = scrape(stack, "supervisor")
    assert value(text, "attempts_running", pool="default", type="bash") >= 1
    assert value(text, "queue_oldest_seconds", pool=pool, type="bash") > 0
    assert (value(text, "executors", pool=pool), value(text, "pool_slots", pool=pool)) == (0, 0)
    assert value(scrape(stack, "executor-default"), "executor_slots_used") >= 1

    api.command(run, "cancel")
    api.finish(run)

    def grown(name, **labels):
        return value(scrape(stack, "supervisor"), name, **labels) - value(before, name, **labels)

    eventually(lambda: grown("runs_ended_total", state="cancelled") >= 1)
    assert grown("attempts_ended_total", pool=pool, outcome="cancelled") == 3
    assert grown("attempts_ended_total", type="bash", outcome="error") >= 1
    assert value(scrape(stack, "api"), "requests_total", route="run_workflow", status="201") >= 1
    for part in SERVICES:
        text = scrape(stack, part)
        assert value(text, "ready") == 1
        assert not any(name in text for name in (api.workspace, "payroll", run["id"]))


def test_the_apis_own_port_wants_a_token_and_its_second_port_names_no_pool(stack):
    assert httpx.get(f"{stack.url}/metrics", trust_env=False).status_code == 401
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        with stack.serve("api", port=0, metrics_port=port, bootstrap_token=stack.token):
            eventually(lambda: is_ready(f"http://127.0.0.1:{port}"), 150)
            text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    assert value(text, "ready", service="api") == 1
    assert "pool=" not in text


def test_however_many_pools_are_named_there_are_only_so_many_labels():
    label = pool_labels()
    assert len({label(f"p{number}") for number in range(10 * MOST_POOLS)}) == MOST_POOLS + 1
    assert (label("p0"), label("new")) == ("p0", OTHER_POOLS)


def test_rules_dashboard_and_manual_name_only_metrics_that_are_given(stack, api, promtool):
    api.run_jobs(bash("a"))
    texts = [scrape(stack, part) for part in SERVICES]
    for text in texts:
        promtool("check", "metrics", text=text)
    declared = set(re.findall(r"^# TYPE (headrace_\w+)", "".join(texts), re.MULTILINE))
    given = declared | {each.name for text in texts for each in samples(text)}
    for text in ((MONITORING / "alerts.yaml").read_text(), " ".join(dashboard_queries())):
        assert set(re.findall(r"headrace_\w+", text)) <= given
    manual = (ROOT / "docs/operate/operations.md").read_text()
    assert set(re.findall(r"headrace_\w+", manual)) == declared


def test_prometheus_reads_every_query_and_raises_the_alerts(promtool, tmp_path):
    queries = (query.replace("$__rate_interval", "5m") for query in dashboard_queries())
    rules = [{"record": f"panel:{at}", "expr": query} for at, query in enumerate(queries)]
    (tmp_path / "panels.json").write_text(json.dumps({"groups": [{"name": "p", "rules": rules}]}))
    promtool("check", "rules", MONITORING / "alerts.yaml", tmp_path / "panels.json")

    lane = 'pool="gpu",type="bash"'
    healthy = {f'ready{{service="{name}"}}': "1x40" for name in ("api", "scheduler", "supervisor")}
    healthy |= {f"executors{{{lane}}}": "1x40", f"attempts_queued{{{lane}}}": "5x40"}
    healthy['replication_slot_retained_bytes{name="unlimited"}'] = "6x40"
    healthy['replication_slot_max_retained_bytes{name="unlimited"}'] = "0x40"
    troubles = {
        "NoSupervisor ServiceNotReady": {'ready{service="supervisor"}': "0x40"},
        "NoApi": {'ready{service="api"}': "1"},
        "NoScheduler": {"scheduler_silence_seconds": "0+60x40"},
        "SchedulesLag": {"schedule_lag_seconds": "0+60x40"},
        "NoExecutor": {f"executors{{{lane}}}": "0x40"},
        "QueueIsSlow": {f"queue_oldest_seconds{{{lane}}}": "0+60x40"},
        "AttemptsLost": {f'attempts_ended_total{{{lane},outcome="lost"}}': "_x30 1x10"},
        "OutboxIsStuck": {'outbox_oldest_seconds{kind="alerts"}': "0+60x40"},
        "ReplicationSlotIsFilling": {
            'replication_slot_retained_bytes{name="a"}': "6x40",
            'replication_slot_max_retained_bytes{name="a"}': "10x40",
        },
        "ReplicationSlotIsUnreachable": {'watches_failing{kind="replication_slot"}': "1x40"},
        "LoopIsFailing": {'loop_failures_total{loop="timers"}': "0+1x40"},
        "ApiErrors": {'requests_total{status="503"}': "0+1x40"},
        "": {},
    }
    [group] = YAML(typ="safe").load(MONITORING / "alerts.yaml")["groups"]
    names = {rule["alert"].removeprefix("Headrace") for rule in group["rules"]}
    assert names == set(" ".join(troubles).split())
    cases = [
        {
            "interval": "1m",
            "input_series": [
                {"series": f"headrace_{name}", "values": values}
                for name, values in (healthy | series).items()
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "35m",
                    "exp_samples": [
                        {"labels": f'{{alertname="Headrace{name}"}}', "value": 1}
                        for name in alerts.split()
                    ],
                }
            ],
        }
        for alerts, series in troubles.items()
    ]
    suite = {"rule_files": [str(MONITORING / "alerts.yaml")], "tests": cases}
    (tmp_path / "cases.json").write_text(json.dumps(suite))
    promtool("test", "rules", tmp_path / "cases.json")
