import os
import subprocess
import sys
from pathlib import Path

import pytest

from headrace.local_stack import default_data, read_stack
from headrace.service.settings import API_PORT
from headrace_stack.main import DEFAULT_PORT


@pytest.mark.parametrize(
    ("uid", "env", "expected"),
    [
        (0, {}, "/var/lib/headrace"),
        (0, {"HEADRACE_DATA": "/data"}, "/data"),
        (1000, {"HEADRACE_DATA": ""}, "/home/ada/.local/share/headrace"),
        (1000, {"HEADRACE_DATA": "~/here"}, "/home/ada/here"),
        (1000, {"XDG_DATA_HOME": "/share"}, "/share/headrace"),
    ],
)
def test_the_default_data_folder(monkeypatch, uid, env, expected):
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    monkeypatch.setattr(os, "environ", {"HOME": "/home/ada"} | env)
    assert default_data() == Path(expected)


def test_a_file_that_no_running_up_stands_behind_is_no_stack(tmp_path):
    assert read_stack(tmp_path) is None
    (tmp_path / "stack.json").write_text('{"url": "http://127.0.0.1:1"}')
    (tmp_path / "up.lock").touch()
    assert read_stack(tmp_path) is None


def test_up_and_the_api_agree_on_the_default_port():
    assert DEFAULT_PORT == API_PORT


def test_up_needs_only_the_standard_library():
    root = Path(__file__).parents[3]
    env = {"PYTHONPATH": f"{root}/services:{root}/shared"}
    code = [sys.executable, "-S", "-c", "import headrace_stack.main"]
    assert subprocess.run(code, env=env).returncode == 0
