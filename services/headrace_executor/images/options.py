"""The options that a job's container is made with. Of these, a job chooses only its limits."""

from pathlib import Path

from headrace.definitions.sections.image import memory_bytes
from headrace_executor.errors import JobError
from headrace_executor.images.answers import Capabilities
from headrace_executor.images.start_files import SHELL, START, WORK

ALWAYS = (
    "--pull=never",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--userns=host",  # so that `--user` is the owner of the working folder
    "--ipc=private",
    "--init=false",
    "--no-healthcheck",
    "--restart=no",
    "--stop-timeout=0",  # so that a removal kills at once
    "--log-driver=none",  # the engine's log would keep secrets unmasked
    f"--workdir={WORK}",
    f"--entrypoint={SHELL}",
)
ONLY_PODMAN = ("--pid=private", "--image-volume=ignore", "--http-proxy=false", "--systemd=false")


def user_option(can: Capabilities, uid: int, gid: int) -> str:
    """On the machine it is the jobs' user either way, and so are the files that it writes."""
    return "--user=0:0" if can.is_rootless else f"--user={uid}:{gid}"


def fixed_options(can: Capabilities, work: Path, start: Path, network: str | None) -> list[str]:
    options = [*ALWAYS, *(ONLY_PODMAN if can.is_podman else ())]
    options += [f"--network={network}"] if network else []
    # Z labels a folder for this container alone, where SELinux is on.
    return [*options, f"--volume={work}:{WORK}:Z", f"--volume={start}:{START}:ro,Z"]


def limit_options(can: Capabilities, cpu: float | None, memory: str | None) -> list[str]:
    for key, value in (("cpu", cpu), ("memory", memory)):
        if value and key not in can.limits:
            advice = f"Delegate the {key} controller of cgroups v2 to the executor's user"
            raise JobError(f'{can.name} cannot limit "{key}" on this machine. {advice}')
    options = [f"--cpus={min(cpu, can.cores):g}"] if cpu else []
    if memory:
        size = memory_bytes(memory)
        options += [f"--{limit}={size}" for limit in ("memory", "memory-swap", "shm-size")]
    return options
