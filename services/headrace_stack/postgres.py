"""The private Postgres."""

import contextlib
import re
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

from headrace.system_packages import fetched
from headrace_stack.component import Component
from headrace_stack.debian_packages import environment, fetch
from headrace_stack.errors import StackError
from headrace_stack.logs import Log
from headrace_stack.ports import HOST
from headrace_stack.processes import kill_children, spawn
from headrace_stack.server_home import ServerHome

PACKAGE = "postgresql"
NAME = "headrace"  # of the role and of the database
LAYOUTS = ("usr/lib/postgresql/*/bin/initdb", "usr/pgsql-*/bin/initdb")


def postgres_url(port: int, password: str) -> str:
    return f"postgresql://{NAME}:{password}@{HOST}:{port}/{NAME}"


def postgres_component(
    data: Path, port: int, password: str, *, is_durable: bool = True
) -> Component:
    home, log = ServerHome(data / "postgres"), Log(data, "postgres")
    cluster = home.path / "data"
    programs, env = _choose_programs(data, cluster)

    def prepare() -> None:
        if not cluster.exists():
            _create_cluster(home, programs, env, log, password, is_durable)
        # Backends that outlive a killed postmaster hold its memory, and no new one would start.
        kill_children("postgres")
        _drop_stale_lock(cluster / "postmaster.pid")

    # Jobs that load into it hold up to three sessions each, beside the services' own.
    room = ("-c", "max_connections=300")
    # So that a database in it can be the source of `mode: replicate`.
    log_level = ("-c", "wal_level=logical", "-c", "max_replication_slots=40")
    address = ("-h", HOST, "-p", str(port), "-k", "")
    # Jobs of its own user could open its memory in /dev/shm.
    memory = () if home.owner else ("-c", "dynamic_shared_memory_type=mmap")
    haste = () if is_durable else ("-c", "fsync=off")
    options = (*address, *room, *log_level, *memory, *haste)
    return Component(
        "postgres",
        [programs / "postgres", "-D", f"{home.inside}/data", *options],
        env,
        log,
        home,
        prepare=prepare,
        stop_order=2,
        stop_signal=signal.SIGINT,  # its fast shutdown, which waits for no client
        stop_timeout=60.0,
        kill_signal=signal.SIGQUIT,  # its immediate shutdown, which takes the backends with it
    )


def _choose_programs(data: Path, cluster: Path) -> tuple[Path, dict[str, str]]:
    """The version that wrote the data or, with no data yet, the newest."""
    found = _versions(fetched(PACKAGE)) | _versions(Path("/")) or _versions(fetch(PACKAGE, data))
    if not found:
        raise StackError(f"The {PACKAGE} package has no server that runs on this machine.")
    wanted = int((cluster / "PG_VERSION").read_text()) if cluster.exists() else max(found)
    if wanted not in found:
        raise StackError(
            f"{cluster} was written by Postgres {wanted}, and this machine has Postgres "
            f"{', '.join(map(str, sorted(found)))}. Install Postgres {wanted}, convert the folder "
            "with pg_upgrade, or give --data another folder."
        )
    return found[wanted]


def _versions(root: Path) -> dict[int, tuple[Path, dict[str, str]]]:
    """The folder of programs, and their environment, for each major version under a root."""
    candidates = [initdb for layout in LAYOUTS for initdb in root.glob(layout)]
    if root == Path("/") and (on_path := shutil.which("initdb")):
        candidates.insert(0, Path(on_path).resolve())
    found, env = {}, environment(root)
    for initdb in candidates:
        answer = subprocess.run([initdb, "--version"], env=env, capture_output=True, text=True)
        if version := re.search(r"\) (\d+)", answer.stdout):
            found[int(version[1])] = (initdb.parent, env)
    return found


def _create_cluster(
    home: ServerHome, programs: Path, env: dict[str, str], log: Log, password: str, is_durable: bool
) -> None:
    """Build it under another name, so that an interrupted start leaves no half of one."""

    def run(program: str, *args: str, sql: str = "") -> None:
        with log.open() as output:
            argv = [str(programs / program), *args]
            process = spawn(argv, env, output, home=home, stdin=subprocess.PIPE)
        process.communicate(sql.encode())
        if process.returncode:
            raise StackError(f"Could not create the database. {log.quote()}")

    for abandoned in home.path.glob("draft-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    name = f"draft-{secrets.token_hex(4)}"  # a killed start may still be writing to its own
    draft = f"{home.inside}/{name}"
    access = ("--username", NAME, "--pwfile", home.write("password", password))
    options = ("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8")
    run("initdb", *access, *options, *(() if is_durable else ("--no-sync",)), draft)
    (home.path / "password").unlink()
    # Roles that users add for their own databases get no way into this one.
    sql = f"create database {NAME}\nrevoke all on database {NAME} from public\n"
    run("postgres", "--single", "-D", draft, "-c", "exit_on_error=on", "postgres", sql=sql)
    (home.path / name).rename(home.path / "data")


def _drop_stale_lock(lock: Path) -> None:
    """After a power cut its process id may be another program's, which Postgres cannot tell."""
    with contextlib.suppress(OSError, IndexError):
        if Path("/proc", lock.read_text().split()[0], "comm").read_text() == "postgres\n":
            return
    lock.unlink(missing_ok=True)
