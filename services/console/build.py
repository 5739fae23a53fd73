"""Builds the console into the api's package, unless what is there came from these sources.

`make console` runs this file, and the wheel's build calls it. Nothing fails for want of npm.
"""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
BUILT = HERE.parent / "headrace_api" / "static"
STAMP = BUILT / "sources.sha256"
ALL_INSTALLED = HERE / "node_modules" / ".installed"  # with the test tools, as by the Makefile


def sources_digest() -> str:
    files = [HERE / name for name in ("index.html", "package-lock.json", "vite.config.ts")]
    files += sorted(path for path in HERE.glob("src/**/*.*") if not path.name.endswith(".d.ts"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()


def has_test_tools() -> bool:
    packages = json.loads((HERE / "package-lock.json").read_bytes())["packages"]
    return any(about.get("dev") and (HERE / path).exists() for path, about in packages.items())


def build() -> str | None:
    """Why there is no console, or None once there is one."""
    digest = sources_digest()
    if STAMP.exists() and STAMP.read_text() == digest:
        return None
    if not (npm := shutil.which("npm")):
        built_by_hand = (BUILT / "index.html").exists() and not STAMP.exists()
        return None if built_by_hand else "npm is not installed"
    steps = [["run", "build"]]
    locked_at = (HERE / "package-lock.json").stat().st_mtime
    with_tools = has_test_tools()  # `npm ci` removes all that it does not install
    if not ALL_INSTALLED.exists() or ALL_INSTALLED.stat().st_mtime < locked_at:
        steps.insert(0, ["ci", "--include=dev" if with_tools else "--omit=dev", "--ignore-scripts"])
    print("Building the console", flush=True)
    for step in steps:
        done = subprocess.run([npm, *step], cwd=HERE, capture_output=True, text=True)
        if done.returncode:
            return f"`npm {step[0]}` failed:\n{done.stderr}"
        if step[0] == "ci" and with_tools:
            ALL_INSTALLED.touch()
    STAMP.write_text(digest)
    return None


if __name__ == "__main__" and (why := build()):
    sys.exit(f"The console, which needs Node.js 20.19 or newer, is not built: {why}")
