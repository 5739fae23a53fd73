import contextlib
import json
import socket
import subprocess
from collections import defaultdict

import pytest

from headrace_cli.doctor.findings import clock_beside
from tests.support.api import bash, ok, workflow
from tests.support.rabbitmq import control
from tests.support.stack import HEADRACE, KEY, environment


def doctor(*arguments, **settings):
    """What is found, by subject."""
    command = [HEADRACE, "doctor", "--json", *map(str, arguments)]
    ended = subprocess.run(command, env=environment(**settings), capture_output=True, text=True)
    assert ended.stdout, ended.stderr
    found = json.loads(ended.stdout)
    problems = [each for each in found if each["level"] == "problem"]
    assert ended.returncode == bool(problems)
    assert all(each["advice"] for each in problems)
    lines = defaultdict(list)
    for each in found:
        lines[each["subject"]].append(f"{each['level']}: {each['text']}")
    return {subject: "\n".join(told) for subject, told in lines.items()}


@contextlib.contextmanager
def memory_alarm(stack):
    control(stack, "set_vm_memory_high_watermark", "0")
    try:
        yield
    finally:
        control(stack, "set_vm_memory_high_watermark", "0.4")


def test_it_says_what_would_keep_up_from_starting(tmp_path):
    (tmp_path / "postgres").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = doctor("--data", tmp_path, "--port", taken.getsockname()[1])
    assert found["port"].endswith("is in use")
    assert "secrets.json is missing or damaged" in found["key"]
    assert {"disk", "Postgres", "RabbitMQ", "console", "Spark", "Java"} <= found.keys()
    assert [each.name for each in tmp_path.iterdir()] == ["postgres"]


def test_it_finds_a_running_stack_sound_and_then_each_fault(stack, api, tmp_path):
    ok(api.put("files/rates", content=b"1.08"))
    found = doctor("--data", stack.data, key=KEY)
    for subject in ("api", "Postgres", "RabbitMQ", "clock", "key", "files", "executors"):
        assert found[subject].startswith("ok"), found
    assert found["isolation"].startswith("ok: jobs are kept from each other")

    api.apply(workflow(bash("a", pool="gpu")))
    run = api.start()
    api.job_when(run, "a", "queued")
    with stack.frozen("scheduler"), memory_alarm(stack):
        stack.sql("update installation set scheduled_at = now() - interval '2 minutes'")
        found = doctor(
            database_url=stack.database_url,
            broker_url=stack.broker_url,
            url=stack.url,
            token="not the token",
            key="x" * 32,
            files=tmp_path,
            data=tmp_path,
        )
        stack.sql("update installation set scheduled_at = now()")
    api.finish(api.command(run, "cancel"))
    assert "problem: no executor takes 1 bash attempt in pool gpu" in found["queue"].splitlines()
    assert found["scheduler"].startswith("problem: none has been at work for 2m")
    assert "memory or disk alarm" in found["RabbitMQ"]
    assert "not the key" in found["key"]
    assert "lacks the bytes" in found["files"]
    assert "does not accept it" in found["token"]


def test_it_says_which_servers_are_away_and_shows_no_password(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        found = doctor(
            database_url=f"postgresql://me:hunter2@{place}/db",
            broker_url=f"amqp://me:hunter2@{place}/",
            url=f"http://{place}",
            data=tmp_path,
        )
    assert all(found[each].startswith("problem") for each in ("api", "Postgres", "RabbitMQ"))
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("ahead", "words"), [(90, "90 s ahead of"), (-90, "behind"), (1, "agrees")]
)
def test_clocks_that_differ_are_told_of(ahead, words):
    assert words in clock_beside("Postgres", ahead).text
