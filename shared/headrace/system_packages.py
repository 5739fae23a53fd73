"""Gets a program that the machine lacks: its Debian packages, unpacked into a private folder."""

import fcntl
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

Run = Callable[[Sequence[str | Path]], int]


class FetchError(Exception):
    """A step failed, and its own output says why."""


def downloads() -> Path:
    """Where downloads are kept for all data folders. Root's is one that other users can read."""
    if named := os.environ.get("HEADRACE_DOWNLOADS"):
        return Path(named).expanduser().absolute()
    if os.geteuid() == 0:
        return Path("/var/cache/headrace")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "headrace")


def fetched(package: str) -> Path:
    """The root of the unpacked package. It exists only once it is whole."""
    # Packages lean on the system's libraries, so an upgraded system needs its own.
    release = platform.freedesktop_os_release()
    system = f"{release['ID']}{release.get('VERSION_ID', '')}-{platform.machine()}"
    return downloads() / "programs" / f"{package}-{system}"


def can_fetch() -> bool:
    return bool(shutil.which("apt-get") and shutil.which("dpkg-deb"))


def fetch_package(package: str, run: Run, say: Callable[[str], None]) -> Path:
    root = fetched(package)
    mask = os.umask(0o022)  # it may run as another user
    try:
        root.parent.mkdir(parents=True, exist_ok=True)
        with root.with_name(f"{root.name}.lock").open("w") as lock:
            say(f"{package} is not installed. Fetching it into {root}")
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not root.exists():
                _download(package, root, run, say)
    finally:
        os.umask(mask)
    return root


def _download(package: str, root: Path, run: Run, say: Callable[[str], None]) -> None:
    def step(*argv: str | Path) -> None:
        if run(argv):
            raise FetchError

    work = root.with_name(f"{root.name}.partial")
    shutil.rmtree(work, ignore_errors=True)
    for folder in ("lists/partial", "cache/archives/partial"):
        (work / folder).mkdir(parents=True)
    # The machine's sources, proxies and keys, but none of its state and none of its hooks.
    (work / "apt.conf").write_text(
        f'Dir::State::Lists "{work}/lists"; Dir::Cache "{work}/cache"; Debug::NoLocking "1";\n'
        "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n"
        "#clear APT::Update::Post-Invoke-Success;\n"
    )
    apt = ("apt-get", "-c", work / "apt.conf", "--yes")
    say("  [1/3] reading the package lists")
    step(*apt, "update")
    say("  [2/3] downloading")
    step(*apt, "install", "--download-only", "--reinstall", "--no-install-recommends", package)
    archives = sorted(work.glob("cache/archives/*.deb"))
    if not archives:
        raise FetchError
    megabytes = sum(archive.stat().st_size for archive in archives) / 1e6
    say(f"  [3/3] unpacking {len(archives)} packages, {megabytes:.0f} MB")
    for archive in archives:
        step("dpkg-deb", "--extract", archive, work / "root")
    _keep_links_inside(work / "root", root)
    step("sync", "--file-system", work)
    (work / "root").rename(root)
    shutil.rmtree(work)


def _keep_links_inside(unpacked: Path, root: Path) -> None:
    """Java links to its own settings by their absolute paths."""
    for link in filter(Path.is_symlink, list(unpacked.rglob("*"))):
        target = link.readlink()
        if target.is_absolute() and (unpacked / target.relative_to("/")).exists():
            link.unlink()
            link.symlink_to(root / target.relative_to("/"))


if __name__ == "__main__":
    try:
        fetch_package(sys.argv[1], lambda argv: subprocess.call(argv, stdout=2), print)
    except FetchError:
        sys.exit(1)
    except OSError as error:
        sys.exit(str(error))
