"""Dagster on Postgres: the webserver, the daemon, and one code server that launches the runs."""

from __future__ import annotations

import json
import os
import subprocess
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from run import Bench

PACKAGES = ["dagster==1.13.27", "dagster-webserver==1.13.27", "dagster-postgres==0.29.27"]
REPEAT, TRIGGERS = 3, 5
LACKS = ("env",)
LAUNCH = """mutation ($job: String!) {
    launchRun(executionParams: {selector: {
        repositoryLocationName: "bench", repositoryName: "__repository__", jobName: $job
    }}) { __typename ... on LaunchRunSuccess { run { runId } } }
}"""
STATUS = "query ($run: ID!) { runOrError(runId: $run) { ... on Run { status } } }"
STEPS = "query ($run: ID!) { runOrError(runId: $run) { ... on Run { stepStats { status } } } }"
LOADED = "{ repositoriesOrError { ... on RepositoryConnection { nodes { name } } } }"


def ask(bench: Bench, query: str, **variables: str) -> Any:
    answer = bench.http("POST", "/graphql", {"query": query, "variables": variables})
    return next(iter(answer["data"].values()))


def start(bench: Bench) -> None:
    instance = {
        "telemetry": {"enabled": False},
        "storage": {"postgres": {"postgres_url": f"postgresql+psycopg2://{bench.database}"}},
        # Its default queues each run, for the daemon to find some seconds later.
        "run_coordinator": {
            "module": "dagster.core.run_coordinator",
            "class": "DefaultRunCoordinator",
        },
    }
    server = {"host": bench.host, "port": bench.aux_port, "location_name": "bench"}
    (bench.work / "dagster.yaml").write_text(json.dumps(instance))
    (bench.work / "workspace.yaml").write_text(json.dumps({"load_from": [{"grpc_server": server}]}))
    (bench.work / "jobs.py").write_text("from peer_dagster import build\ndefs = build()\n")
    bench.env["DAGSTER_HOME"] = str(bench.work)
    address = ("--host", bench.host, "--port")
    bench.spawn("code", "dagster", "api", "grpc", "-m", "jobs", *address, str(bench.aux_port))
    bench.spawn("webserver", "dagster-webserver", *address, str(bench.port))
    bench.ready(lambda: ask(bench, LOADED).get("nodes"))
    bench.spawn("daemon", "dagster-daemon", "run")


def trigger(bench: Bench, workflow: str) -> str:
    return str(ask(bench, LAUNCH, job=workflow)["run"]["runId"])


def wait(bench: Bench, run: str) -> None:
    def finished() -> bool:
        status = ask(bench, STATUS, run=run)["status"]
        if status in ("FAILURE", "CANCELED"):
            raise RuntimeError(f"run {run} ended as {status}")
        return bool(status == "SUCCESS")

    bench.until(finished, every=0.1)


def count(bench: Bench, run: str) -> int:
    return sum(step["status"] == "SUCCESS" for step in ask(bench, STEPS, run=run)["stepStats"])


@cache
def session() -> Any:
    import psycopg2

    return psycopg2.connect(f"postgresql://{os.environ['BENCH_DATABASE']}")


def job_of(name: str, tasks: int, concurrency: int, kind: str, command: str) -> Any:
    import dagster

    @dagster.op(name=f"{name}_task", ins={"after": dagster.In(dagster.Nothing)})
    def task() -> None:
        if kind == "sql":
            with session() as transaction, transaction.cursor() as cursor:
                cursor.execute(command)
        elif kind == "bash":
            subprocess.run(["bash", "-c", command], check=True)

    # A chain runs fastest in one process. Only several processes run ops side by side.
    # Unless they are preloaded, each of those imports the libraries of Dagster's storage anew.
    storage = ["dagster_postgres", "psycopg2", "sqlalchemy.dialects.postgresql"]
    forking = {"forkserver": {"preload_modules": ["jobs", *storage]}}
    several = {"max_concurrent": concurrency, "start_method": forking}
    executor = dagster.multiprocess_executor.configured(several)

    @dagster.job(
        name=name, executor_def=executor if concurrency > 1 else dagster.in_process_executor
    )
    def job() -> None:
        last = task()
        for _ in range(tasks - 1):
            last = task(last) if concurrency == 1 else task()

    return job


def build() -> Any:
    import dagster

    workflows = json.loads(os.environ["BENCH_WORKFLOWS"])
    return dagster.Definitions(jobs=[job_of(name, **spec) for name, spec in workflows.items()])
