"""Gets a server that the machine lacks: its Debian packages, unpacked into a private folder."""

import fcntl
import os
import platform
import shutil
import sysconfig
from pathlib import Path

from headrace_stack.errors import StackError
from headrace_stack.logs import Log
from headrace_stack.processes import spawn
from headrace_stack.terminal import say

INSTALL_LINES = {
    "apt-get": "sudo apt-get install postgresql rabbitmq-server",
    "dnf": "sudo dnf install postgresql-server rabbitmq-server",
    "zypper": "sudo zypper install postgresql-server rabbitmq-server",
    "pacman": "sudo pacman -S postgresql rabbitmq",
}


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


def environment(root: Path) -> dict[str, str]:
    """All the variables that a server inherits. It finds the libraries fetched with it."""
    env = {"PATH": os.defpath, "LANG": "C.UTF-8"}
    if root != Path("/"):
        triplet = sysconfig.get_config_var("MULTIARCH")
        env["LD_LIBRARY_PATH"] = f"{root}/usr/lib/{triplet}:{root}/lib/{triplet}"
    return env


def fetch(package: str, data: Path) -> Path:
    root = fetched(package)
    if root.exists():
        return root
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise StackError(f"{package} is not installed. {_advice()}")
    mask = os.umask(0o022)  # the servers may run as another user
    try:
        root.parent.mkdir(parents=True, exist_ok=True)
        with root.with_name(f"{root.name}.lock").open("w") as lock:
            say(f"{package} is not installed. Fetching it into {root}")
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not root.exists():
                _download(package, root, Log(data, "fetch"))
    finally:
        os.umask(mask)
    return root


def _download(package: str, root: Path, log: Log) -> None:
    def failure() -> StackError:
        return StackError(f"Could not fetch {package}. {log.quote()}\n{_advice()}")

    def run(*argv: str | Path) -> None:
        with log.open() as output:
            if spawn(argv, os.environ, output).wait():
                raise failure()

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
    run(*apt, "update")
    say("  [2/3] downloading")
    run(*apt, "install", "--download-only", "--reinstall", "--no-install-recommends", package)
    archives = sorted(work.glob("cache/archives/*.deb"))
    if not archives:
        raise failure()
    megabytes = sum(archive.stat().st_size for archive in archives) / 1e6
    say(f"  [3/3] unpacking {len(archives)} packages, {megabytes:.0f} MB")
    for archive in archives:
        run("dpkg-deb", "--extract", archive, work / "root")
    run("sync", "--file-system", work)
    (work / "root").rename(root)
    shutil.rmtree(work)


def _advice() -> str:
    line = next((line for tool, line in INSTALL_LINES.items() if shutil.which(tool)), None)
    install = f"Install the servers:\n  {line}\n" if line else "Install Postgres and RabbitMQ, "
    return f"{install}or name running ones in HEADRACE_DATABASE_URL and HEADRACE_BROKER_URL."
