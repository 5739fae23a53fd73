"""Getting a server that the machine lacks. A small package stands in for the large ones."""

import shutil
import subprocess
import sys

import pytest

from headrace.system_packages import fetched
from headrace_stack.debian_packages import fetch
from headrace_stack.errors import StackError

PACKAGE = "hostname"
FETCH = f"""
import pathlib, sys
from headrace_stack.debian_packages import fetch
fetch({PACKAGE!r}, pathlib.Path(sys.argv[1]))
"""

only_with_apt = pytest.mark.skipif(not shutil.which("apt-get"), reason="Debian and Ubuntu only")


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_DOWNLOADS", str(tmp_path / "down loads"))


@only_with_apt
def test_two_fetches_at_once_download_once_and_clear_away_an_interrupted_one(tmp_path):
    root = fetched(PACKAGE)
    partial = root.with_name(f"{root.name}.partial")
    (partial / "root/left-over").mkdir(parents=True)
    command = [sys.executable, "-c", FETCH, tmp_path]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, umask=0o077) for _ in range(2)]
    said = b"".join(process.communicate()[0] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    assert said.count(b"downloading") == 1
    assert list(root.glob("**/bin/hostname"))
    assert root.stat().st_mode & 0o005 == 0o005
    assert not partial.exists()
    assert not (root / "left-over").exists()


@only_with_apt
def test_a_failed_fetch_shows_the_cause_and_leaves_no_half(tmp_path, monkeypatch):
    no_sources = tmp_path / "apt.conf"
    no_sources.write_text('Dir::Etc::SourceList "/dev/null"; Dir::Etc::SourceParts "/dev/null";')
    monkeypatch.setenv("APT_CONFIG", str(no_sources))
    with pytest.raises(StackError, match=r"(?s)Could not fetch.*fetch\.log.*sudo apt-get install"):
        fetch(PACKAGE, tmp_path)
    assert not fetched(PACKAGE).exists()


def test_without_apt_it_gives_the_line_that_installs_the_servers(tmp_path, monkeypatch):
    (tmp_path / "dnf").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StackError, match="sudo dnf install postgresql-server rabbitmq-server"):
        fetch("postgresql", tmp_path)
