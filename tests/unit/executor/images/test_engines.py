"""What follows from an engine's answers, for the set-ups that no test can start."""

import json
import os
import socket
import subprocess
import sys

import pytest

from headrace.service.settings import ExecutorSettings
from headrace_cli.doctor.images import images, judged
from headrace_executor.errors import JobError
from headrace_executor.images.advice import with_image_advice
from headrace_executor.images.answers import Capabilities, parse_info
from headrace_executor.images.options import limit_options, user_option
from headrace_executor.isolation.job_user import JobUser
from headrace_executor.isolation.landlock import RESOLVE_UNIX_ABI, usable_abi
from headrace_executor.isolation.protected_paths import HIDDEN, ProtectedPaths
from headrace_executor.isolation.sandbox import Sandbox

ROOTLESS_DOCKER = {
    "ServerVersion": "27.1",
    "SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"],
    "MemoryLimit": True,
    "CpuCfsQuota": False,
    "NCPU": 4,
}


def test_a_limit_that_the_engine_would_ignore_fails_the_job():
    can = parse_info(json.dumps(ROOTLESS_DOCKER))
    assert "--memory=1073741824" in limit_options(can, None, "1g")
    with pytest.raises(JobError, match='docker cannot limit "cpu" on this machine'):
        limit_options(can, 1, "1g")
    assert user_option(can, 1000, 1000) == "--user=0:0"


def test_more_cores_than_the_machine_has_are_all_of_them():
    can = Capabilities("docker", "27.1", False, frozenset({"cpu"}), cores=4)
    assert limit_options(can, 64, None) == ["--cpus=4"]


@pytest.mark.parametrize(
    ("answer", "told"),
    [('{"ServerErrors": ["no daemon"]}', "no daemon"), ("{}", "neither"), ("hello", "neither")],
)
def test_an_engine_that_cannot_work_says_why(answer, told):
    with pytest.raises(ValueError, match=told):
        parse_info(answer)


def test_a_refused_connection_to_localhost_is_explained():
    error = 'connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused'
    assert with_image_advice(error, None).endswith("HEADRACE_IMAGE_NETWORK=host")
    assert with_image_advice(error, "host") == error


def test_doctor_warns_where_a_script_could_use_the_engine_itself(monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    docker = Capabilities("docker", "27.1", False, frozenset({"cpu", "memory"}), 4)
    podman = Capabilities("podman", "5.0", True, frozenset(), 4, "/tmp/containers-user-1000")
    assert [each.level for each in judged(docker, 6, as_root=True)] == ["ok"]
    assert [each.level for each in judged(docker, 6, as_root=False)] == ["ok", "warning"]
    assert [each.level for each in judged(docker, 9, as_root=False)] == ["ok"]
    assert [each.level for each in judged(podman, 9, as_root=False)] == ["ok", "note", "warning"]


@pytest.mark.parametrize(
    ("setting", "level"), [("none", "note"), ("/no/podman", "problem"), ("false", "warning")]
)
def test_doctor_reads_the_setting(monkeypatch, setting, level):
    monkeypatch.setenv("HEADRACE_IMAGE_ENGINE", setting)
    assert [each.level for each in images()] == [level]


def test_an_ordinary_users_podman_is_hidden_from_jobs(monkeypatch, tmp_path):
    folders = [tmp_path / "data/containers", tmp_path / "run/libpod"]
    for folder, variable in zip(folders, ("XDG_DATA_HOME", "XDG_RUNTIME_DIR"), strict=True):
        folder.mkdir(parents=True)
        monkeypatch.setenv(variable, str(folder.parent))
    user = JobUser()
    user.is_separate, user.uid = False, os.geteuid()
    protected = ProtectedPaths(ExecutorSettings(broker_url="amqp://b"), user, tmp_path).now()
    assert [protected[folder] for folder in folders] == [HIDDEN, HIDDEN]


def test_an_ordinary_users_docker_is_hidden_from_jobs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # a socket's address is short
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/daemon")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "settings"))
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/config.json").touch()
    user, abi = JobUser(), usable_abi()
    user.is_separate, user.uid = False, os.geteuid()
    paths = ProtectedPaths(ExecutorSettings(broker_url="amqp://b"), user, tmp_path / "private")

    def works(code):
        argv = [sys.executable, "-ISc", f"from socket import *; {code}"]
        return Sandbox(abi, paths).start(lambda: subprocess.call(argv), None, {}) == 0

    with (
        socket.create_server("daemon", family=socket.AF_UNIX),
        socket.create_server("other", family=socket.AF_UNIX),
    ):
        assert works("socket(AF_UNIX).connect('other')")
        assert works("socket(AF_UNIX).connect('daemon')") == (abi < RESOLVE_UNIX_ABI)
    assert works("open('settings/config.json')") == (not abi)
