import asyncio
import itertools
import os
import queue
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from headrace_cli.doctor.isolation import judged
from headrace_executor.isolation import rulesets, workspace_turns
from headrace_executor.isolation.denials import DenialExplainer
from headrace_executor.isolation.landlock import (
    ALL,
    READ,
    SCOPES_ABI,
    Ruleset,
    left_open,
    restrict_this_thread,
    usable_abi,
)
from headrace_executor.isolation.protected_paths import HIDDEN
from headrace_executor.isolation.sandbox import Sandbox
from headrace_executor.processes.python_forks.confinement import Confinement
from headrace_executor.processes.work_folders import WorkFolders
from tests.support.waiting import eventually

ABIS = [abi for abi in (2, 3, 6, 9) if abi <= usable_abi()] or [2]
# No job has root's capabilities, one of which opens every environment.
PLAIN = ["setpriv", "--bounding-set=-all"] * (os.geteuid() == 0)


@pytest.fixture
def machine(tmp_path):
    for name in ("data/key", "jobs/own/file", "jobs/other/file", "code/file", "work/file", "file"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("marker")
    (tmp_path / "link").symlink_to("data")
    return tmp_path


def sandbox_of(machine, abi):
    protected = {machine / name: HIDDEN for name in ("data", "jobs", "later/login")}
    return Sandbox(abi, SimpleNamespace(now=lambda: protected | {machine / "code": READ}))


def succeeding(machine, abi, commands, sandbox=None, own="jobs/own", more=None):
    script = "\n".join(f"({each}) &>/dev/null && echo {n}; :" for n, each in enumerate(commands))

    def spawn():
        return subprocess.check_output([*PLAIN, "bash", "-c", script], cwd=machine)

    said = (sandbox or sandbox_of(machine, abi)).start(spawn, machine / own, more or {})
    return [commands[int(number)] for number in said.split()]


@pytest.mark.parametrize("abi", ABIS)
def test_a_job_uses_all_files_but_the_hidden_and_changes_none_of_the_shared(machine, abi):
    allowed = [
        "cat file work/file code/file jobs/own/file /etc/passwd",
        "ls / .",
        "echo >> file",
        "mkdir work/new && mv jobs/own/file work/new && ln work/file jobs/own",
    ]
    refused = [
        *(f"cat {name}" for name in ("data/key", "link/key", "jobs/own/../other/file")),
        *(f"echo >> {name}" for name in ("data/key", "jobs/other/new", "code/file", "code/new")),
        *(f"mv {name} work" for name in ("data", "data/key", "jobs/other", "code")),
        *(f"ln {name} work/alias" for name in ("data/key", "code/file")),
        "rm jobs/other/file",
        "mkdir later",
    ]
    assert succeeding(machine, abi, allowed + refused) == allowed
    assert (machine / "data/key").read_text() == "marker"  # and the caller is not confined


@pytest.mark.parametrize("abi", ABIS)
def test_a_job_does_to_a_process_outside_only_what_is_said_to_be_open(machine, abi, monkeypatch):
    monkeypatch.chdir(machine)
    python = f"{sys.executable} -ISc"
    connect = f'{python} "import socket; socket.socket(socket.AF_UNIX).connect({{!r}})"'.format
    with (
        subprocess.Popen([*PLAIN, "cat"], stdin=subprocess.PIPE, cwd=machine / "work") as other,
        socket.create_server("jobs/other/socket", family=socket.AF_UNIX),
        socket.create_server(abstract := f"\0{machine.name}{other.pid}", family=socket.AF_UNIX),
    ):
        gaps = {
            f"{python} \"import os; os.truncate('jobs/other/file', 0)\"": "empty the files",
            f"kill -0 {other.pid}": "signal",
            connect("jobs/other/socket"): "connect",
        }
        inside = [f"cat /proc/{other.pid}/{part}" for part in ("environ", "cwd/file", "maps")]
        commands = [*inside, *gaps, connect(abstract)]
        eventually(lambda: succeeding(machine, 0, commands) == commands)
        done = succeeding(machine, abi, commands)
    said = [each for each, gap in gaps.items() if gap in " ".join(left_open(abi))]
    assert done == said + [connect(abstract)] * (abi < SCOPES_ABI)


def test_rules_that_are_used_again_open_no_earlier_or_later_jobs_folder(machine):
    sandbox = sandbox_of(machine, ABIS[-1])
    reads = [f"cat {name}/file" for name in ("jobs/own", "jobs/other", "jobs/later", "new")]
    for name in ("jobs/gone", "jobs/later"):
        shutil.copytree(machine / "work", machine / name)

    def spawn():
        command = [*PLAIN, "bash", "-c", f"read; {reads[1]}"]
        return subprocess.Popen(command, cwd=machine, stdin=subprocess.PIPE)

    survivor = sandbox.start(spawn, machine / "jobs/gone", {})
    assert succeeding(machine, 0, reads, sandbox) == [reads[0]]
    shutil.rmtree(machine / "jobs/gone")
    assert succeeding(machine, 0, reads, sandbox, "jobs/other") == [reads[1]]
    survivor.communicate()
    assert survivor.returncode == 1
    shutil.rmtree(machine / "jobs/other")
    shutil.copytree(machine / "work", machine / "new")
    assert succeeding(machine, 0, reads, sandbox, "jobs/later") == reads[2:]


def test_rules_for_an_environment_are_used_again_only_for_that_very_folder(machine, monkeypatch):
    made, rules_for = [], rulesets.rules_for
    monkeypatch.setattr(rulesets, "rules_for", lambda tree: made.append(1) or rules_for(tree))
    sandbox, environment = sandbox_of(machine, ABIS[-1]), machine / "jobs/other"
    uses = ["cat jobs/other/file", "echo >> jobs/other/file", "cat jobs/moved/file"]
    numbers = itertools.count()

    def job_given(more):
        (own := machine / f"jobs/{next(numbers)}").mkdir()
        allowed = succeeding(machine, 0, uses, sandbox, own, more)
        own.rmdir()
        return allowed

    assert job_given({environment: ALL}) == uses[:2]
    assert job_given({environment: READ}) == uses[:1]
    assert job_given({}) == []
    environment.rename(machine / "jobs/moved")
    shutil.copytree(machine / "work", environment)
    assert job_given({environment: READ}) == uses[:1]
    # Other programs change the folders above, such as /tmp, which rightly renews the rules.
    monkeypatch.setattr(sandbox.rulesets, "_renew", lambda protected: None)
    before = len(made)
    assert [job_given({environment: READ}) for _ in range(3)] == [uses[:1]] * 3
    assert len(made) == before


def test_rules_are_closed_in_another_thread_since_that_waits_for_the_disk(machine, monkeypatch):
    closed_in, close = queue.SimpleQueue(), Ruleset.close
    monkeypatch.setattr(
        Ruleset, "close", lambda ruleset: close(ruleset) or closed_in.put(threading.get_ident())
    )
    monkeypatch.setattr(rulesets, "LONGEST_USE", -1)
    sandbox = sandbox_of(machine, ABIS[-1])
    for own in (machine / "jobs/own", None):
        sandbox.start(lambda: None, own, {})
    sandbox.rulesets.expire()
    assert threading.get_ident() not in {closed_in.get(timeout=30) for _ in range(2)}


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("line 1: {}/data/key: Permission denied", "{}/data is hidden from jobs"),
        ("cat: {}/link/key: Permission denied", "{}/data is hidden from jobs"),
        ("{}/jobs/other/file (Permission denied)", "{}/jobs is hidden from jobs"),
        ("[Errno 13] Permission denied: '{}/code/file'", "Jobs may only read {}/code,"),
        ("Permission denied: '{}/jobs/requirements-1/a.py'", "may change none"),
        ("unable to open database: {}/new.db", "remove files directly in {}, since"),
        ("java.nio.file.AccessDeniedException: {}/new", "remove files directly in {}, since"),
        ("mkdir: ‘{}/a b’: Permission denied", "remove files directly in {}, since"),
        ("line 2: out.csv: Permission denied", "directly in a folder above those: {}"),
        ("OperationalError: unable to open database file", "a folder above those: {}"),
        ("{}/work/file: Permission denied", None),
        ("{}/jobs/removed/run.sh: Permission denied", None),
        ("/new: Permission denied", None),
        ("{}/data/key: Is a directory", None),
        ("git@host: Permission denied (publickey).", None),
    ],
)
def test_a_denial_says_why_only_if_confinement_may_be_the_cause(machine, error, cause):
    protected = sandbox_of(machine, 2).protected_paths.now()
    refusals = DenialExplainer(protected, machine.__eq__, machine / "jobs", started=time.time() + 1)
    said = refusals.cause_of(error.format(machine))
    assert cause.format(machine) in said if cause else said is None


def test_a_job_is_told_that_a_folder_is_newer_than_its_rules(machine):
    refusals = DenialExplainer(
        {machine / "data": HIDDEN}, machine.__eq__, machine / "jobs", started=0
    )
    said = refusals.cause_of(f"cat: {machine}/work/file: Permission denied")
    assert said.startswith(f"{machine}/work was made after the job started")


def test_doctor_says_what_is_open():
    def said(abi, kernel, as_root=True):
        return [f"{each.level}: {each.text}" for each in judged(abi, kernel, as_root=as_root)]

    assert said(9, 9) == ["ok: jobs are kept from each other, and from Headrace's data"]
    assert "a job can still signal other jobs' processes" in said(4, 4)[1]
    assert said(0, 9)[0].startswith("warning: HEADRACE_ALLOW_SUDO is set")
    assert "its key" in said(0, 0, as_root=False)[0]


def test_only_the_folders_of_this_machines_dead_executors_are_removed(tmp_path, monkeypatch):
    user = SimpleNamespace(can_reach=lambda _: True)
    living, new = WorkFolders(user, tmp_path, True), WorkFolders(user, tmp_path, True)
    elsewhere = tmp_path / "another-machine.1"
    for root in (elsewhere, living.root.with_suffix(".1")):
        (root / "job").mkdir(parents=True)
    monkeypatch.setattr("headrace_executor.processes.work_folders.TIME_TO_LOCK", -1)
    new.remove_abandoned()
    assert set(tmp_path.iterdir()) == {living.root, new.root, elsewhere}


@pytest.mark.anyio
async def test_workspaces_take_turns_in_order_and_none_keeps_the_turn_by_passing(monkeypatch):
    monkeypatch.setattr(workspace_turns, "SILENT_WAIT", 0)
    running, tasks, changes = set(), {}, []
    gate = workspace_turns.WorkspaceTurns(needed=True)
    gate.changed = lambda: changes.append(set(running))

    async def job(name):
        kind = {"joins": "joins" in name, "may_idle": "container" in name}
        async with gate.taken(name[0], lambda _: asyncio.sleep(0), **kind):
            running.add(name)
            try:
                await asyncio.Event().wait()
            finally:
                running.remove(name)

    async def after(*names):
        """Each starts or, if it has started, is stopped."""
        for name in names:
            if name in tasks:
                tasks.pop(name).cancel()
            else:
                tasks[name] = asyncio.create_task(job(name))
        for _ in range(20):
            await asyncio.sleep(0)
        return running

    assert await after("a container", "b1", "a1", "c1", "b joins") == {"a container"}
    assert await after("a joins", "a container") == {"a joins"}
    assert await after("a joins") == {"b1", "b joins"}
    # It may be what b1 waits for, and b1 may be continuous.
    assert await after("b2") == {"b1", "b joins", "b2"}
    assert await after("b1", "b joins") == {"b2"}
    assert await after("b3") == {"b2"}
    assert await after("b2") == {"a1"}
    assert await after("c1", "a1") == {"b3"}
    assert await after("b3") == set()
    assert changes == [set()] * 4


def test_a_long_host_name_leaves_room_for_a_socket_in_a_jobs_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "headrace-executor-default-5d9c7b6f4d-x2k8p")
    folders = WorkFolders(SimpleNamespace(can_reach=lambda _: True), tmp_path, True)
    assert len(folders.root.name) <= 15


def test_rules_made_ahead_for_a_forked_job_do_not_follow_a_file_that_is_hidden_since(machine):
    confinement = Confinement(sandbox_of(machine, ABIS[-1]), [])
    confinement.prepare()
    (machine / "file").rename(machine / "data/file")
    os.utime(machine, (0, 0))  # the clock may not have ticked
    assert confinement.is_current()

    def read(ruleset):
        restrict_this_thread(ruleset)
        return (machine / "data/file").read_text()

    with confinement.for_job(machine / "jobs/own") as rules, ThreadPoolExecutor(1) as thread:
        assert isinstance(thread.submit(read, *rules).exception(), PermissionError)
