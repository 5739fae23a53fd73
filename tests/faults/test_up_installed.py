"""Headrace installed outside the checkout, and run by an ordinary user."""

import contextlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import httpx
import psutil
import pytest

from headrace_api.http.console import BUILT
from tests.faults.up_process import ROOT, Up
from tests.support.api import Api
from tests.support.neighbours import running_neighbour, succeeding

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def user():
    """What Popen needs to run something as a user other than root."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


@pytest.fixture
def home(user):
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user.get("user", -1), -1)
        yield Path(folder)


def python_within_reach(user):
    """The tests' own Python may lie under root's home."""
    for python in (Path(sys.executable).resolve(), "/usr/bin/python3"):
        check = ["env", python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
        if subprocess.run(check, cwd="/", capture_output=True, **user).returncode == 0:
            return python
    pytest.fail("this test needs a Python 3.11 or newer that users other than root can run")


def assert_serves_the_console(stack):
    with httpx.Client(base_url=stack["url"], trust_env=False) as site:
        script = re.search(r'src="(/assets/.*?js)"', site.get("/").text)[1]
        assert site.get(script).is_success


def assert_jobs_are_confined(up, home):
    stack = up.stack
    later = home / ".made-since-the-start"
    later.touch()
    os.chown(later, home.stat().st_uid, -1)
    allowed = [f"cat {home}/notes", f"echo > {home}/reports/new", f"cat {home}/venv/pyvenv.cfg"]
    refused = [
        *(f"cat {up.data}/{name}" for name in ("secrets.json", "stack.json", "logs/api.log")),
        f"cat {home}/.config/headrace/login.json",
        f"echo >> {later}",
        *(f"cat /proc/{pid}/environ" for pid in (up.process.pid, *stack["pids"].values())),
        f"cat /proc/{stack['pids']['postgres']}/cwd/PG_VERSION",
        f"exec < /proc/{stack['pids']['executor-default']}/mem",
        *(f"echo >> {home}/{name}" for name in ("venv/pyvenv.cfg", ".profile", "cache/new")),
    ]
    with (
        up.api() as api,
        contextlib.closing(Api(stack["url"], stack["token"])) as other,
        running_neighbour(other) as reaching,
    ):
        assert succeeding(api, [*allowed, *refused, *reaching]) == allowed
        # A job may change the modes of its user's folders, which must not uncover anything.
        links = f"{home}/cache/headrace/private/stacks"
        up.bash(f"chmod 0 {links}")
        assert succeeding(api, [f"chmod 700 {links}", *refused]) == [f"chmod 700 {links}"]


def test_a_wheel_gives_an_ordinary_user_a_working_stack(home, user):
    def uv(*args):
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *args], check=True, umask=0o022)

    venv = home / "venv"
    uv("build", "--out-dir", home / "dist", ROOT)
    (wheel,) = home.glob("dist/*.whl")
    uv("venv", "--python", python_within_reach(user), venv)
    uv("pip", "install", "--python", venv, "--constraint", ROOT / "constraints.txt", wheel)
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    own = "mkdir -p reports .config/headrace; touch notes .profile .config/headrace/login.json"
    subprocess.run(own, shell=True, cwd=home, check=True, **user)
    for path in (venv, venv / "pyvenv.cfg"):
        os.chown(path, user.get("user", -1), -1)
    env["XDG_CONFIG_HOME"] = str(home / ".config")
    with Up(home / "data", command=venv / "bin/headrace", env=env, **user) as up:
        stack = up.ready()
        uid = user.get("user", os.geteuid())
        assert psutil.Process(stack["pids"]["postgres"]).uids().real == uid
        assert up.bash('echo "uid $(id -u)"') == f"uid {uid}"
        assert "Jobs run as you" in up.output
        assert_jobs_are_confined(up, home)
        assert_serves_the_console(stack)
        up.assert_a_signal_stops_everything(signal.SIGINT)


@pytest.mark.wide
def test_pip_installs_a_working_command_from_git(tmp_path):
    # A repository of the files as they are now, so that work not yet committed is tested too.
    repository = tmp_path / "repository"
    left_out = shutil.ignore_patterns(".git", ".venv", ".*_cache", "node_modules")
    shutil.copytree(ROOT, repository, ignore=left_out)
    built = ["add", "--force", BUILT.relative_to(ROOT)]  # so that pip need not build it again
    author = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], built, [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        subprocess.run(["git", *step], cwd=repository, check=True)
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-qq"]
    subprocess.run([*pip, "--no-deps", f"git+{repository.as_uri()}"], check=True)
    # The wheel's test installs the dependencies. This one borrows them.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(repository)
    with Up(tmp_path / "data", command=venv / "bin/headrace") as up:
        assert_serves_the_console(up.ready())
        assert up.bash("echo installed") == "installed"
