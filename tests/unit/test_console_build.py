"""When the console is built, and what happens where it cannot be."""

import runpy
import shutil
from pathlib import Path

import pytest

CONSOLE = Path(__file__).parents[2] / "services/console"


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Of a copy of the sources, on a machine whose only programs are in `tmp_path`."""
    shutil.copytree(CONSOLE, tmp_path / "console", ignore=shutil.ignore_patterns("node_modules"))
    monkeypatch.setenv("PATH", str(tmp_path))
    return runpy.run_path(str(tmp_path / "console/build.py"))["build"]


def install_npm(folder, script):
    (folder / "npm").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "npm").chmod(0o755)


def test_it_says_why_there_is_no_console(build, tmp_path):
    assert build() == "npm is not installed"
    install_npm(tmp_path, "echo no registry >&2; exit 1")
    assert build() == "`npm ci` failed:\nno registry\n"


def test_it_is_built_again_only_when_its_sources_have_changed(build, tmp_path):
    (tmp_path / "headrace_api/static").mkdir(parents=True)
    install_npm(tmp_path, 'echo "$1" >> ../calls')
    assert build() is build() is None
    assert (tmp_path / "calls").read_text().split() == ["ci", "run"]
    (tmp_path / "console/src/new.ts").write_text("export {};")
    (tmp_path / "npm").unlink()
    assert build() == "npm is not installed"


@pytest.mark.parametrize("has_tools", [True, False])
def test_a_new_lock_file_keeps_the_test_tools_and_adds_none(build, tmp_path, has_tools):
    (tmp_path / "headrace_api/static").mkdir(parents=True)
    modules = tmp_path / "console/node_modules"
    (modules / ("axe-core" if has_tools else "react")).mkdir(parents=True)
    install_npm(tmp_path, 'echo "$2" >> ../calls')
    assert build() is None
    wanted = "--include=dev" if has_tools else "--omit=dev"
    assert (tmp_path / "calls").read_text().split() == [wanted, "build"]
    assert (modules / ".installed").exists() == has_tools
