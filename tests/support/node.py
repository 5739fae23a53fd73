"""Runs a command with Node.js and npm at hand: `python -m tests.support.node COMMAND…`."""

import ctypes.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import playwright

from headrace_stack.debian_packages import environment
from tests.support.debian import root_with

# What Vite runs on. Debian 12's own Node.js is older.
NEW_ENOUGH = """const [major, minor] = process.versions.node.split(".").map(Number);
process.exit(major > 22 || minor >= ({20: 19, 22: 12}[major] ?? Infinity) ? 0 : 1)"""


def has_node():
    found = shutil.which("node") and shutil.which("npm")
    return found and subprocess.run(["node", "-e", NEW_ENOUGH]).returncode == 0


def provide(folder):
    """The Node.js that Playwright brings, and Debian's npm if the machine has none."""
    (folder / "node").symlink_to(Path(playwright.__file__).with_name("driver") / "node")
    if shutil.which("npm"):
        return
    root = root_with("usr/share/nodejs/npm/bin/npm-cli.js", "npm")
    places = ("usr/share/nodejs", "usr/lib/nodejs")
    modules = ":".join(str(top / place) for top in (root, Path("/")) for place in places)
    script = shlex.quote(str(root / "usr/share/nodejs/npm/bin/npm-cli.js"))
    (folder / "npm").write_text(
        f'#!/bin/sh\nNODE_PATH={shlex.quote(modules)} exec node {script} "$@"\n'
    )
    (folder / "npm").chmod(0o755)


if __name__ == "__main__":
    if not ctypes.util.find_library("atomic"):  # Playwright's Node.js needs it
        root = root_with("usr/lib/*/libatomic.so.1", "libatomic1")
        os.environ["LD_LIBRARY_PATH"] = environment(root).get("LD_LIBRARY_PATH", "")
    with tempfile.TemporaryDirectory(prefix="headrace-node-") as folder:
        if not has_node():
            provide(Path(folder))
            os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
        sys.exit(subprocess.run(sys.argv[1:]).returncode)
