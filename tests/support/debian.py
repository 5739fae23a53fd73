"""Programs that a test needs and the machine may lack, got as `headrace up` gets its servers."""

import tempfile
from pathlib import Path

from headrace_stack.debian_packages import fetch


def root_with(pattern, package):
    """The machine's own root if it has such a file, else that of the unpacked package."""
    if any(Path("/").glob(pattern)):
        return Path("/")
    with tempfile.TemporaryDirectory(prefix="headrace-fetch-") as logs:
        return fetch(package, Path(logs))


def java_home(package="default-jre-headless"):
    """Of an unpacked Java."""
    with tempfile.TemporaryDirectory(prefix="headrace-fetch-") as logs:
        root = fetch(package, Path(logs))
    return next(root.glob("usr/lib/jvm/*/lib/server/libjvm.so")).parents[2]
