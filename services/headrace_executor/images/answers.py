"""Reads what an engine says: which one it is, what it can do on this machine, and its errors."""

import json
from dataclasses import dataclass

INFO = ("info", "--format", "{{json .}}")
ERROR_STARTS = ("Error: ", "Error response from daemon: ", "docker: ")


@dataclass(frozen=True, slots=True)
class Capabilities:
    name: str
    """`podman` or `docker`. A program called docker may be podman."""
    version: str
    is_rootless: bool
    """Root in its containers is the executor's own user on the machine."""
    limits: frozenset[str]
    """Which of `cpu` and `memory` it can enforce. It would ignore the others, with a warning."""
    cores: int
    state_folder: str = ""
    """Where podman keeps the state of running containers."""

    @property
    def is_podman(self) -> bool:
        return self.name == "podman"


def parse_info(text: str) -> Capabilities:
    """Raises ValueError with the reason, if the engine cannot run containers."""
    try:
        info = json.loads(text)
        if "host" in info:
            host = info["host"]
            limits = frozenset({"cpu", "memory"}.intersection(host["cgroupControllers"] or ()))
            facts = (host["security"]["rootless"], limits, host["cpus"], info["store"]["runRoot"])
            return Capabilities("podman", info["version"]["Version"], *facts)
        if errors := info.get("ServerErrors"):
            raise ValueError(errors[0])
        keys = {"cpu": "CpuCfsQuota", "memory": "MemoryLimit"}
        limits = frozenset(limit for limit, key in keys.items() if info[key])
        is_rootless = "name=rootless" in (info["SecurityOptions"] or ())
        return Capabilities("docker", info["ServerVersion"], is_rootless, limits, info["NCPU"])
    except (LookupError, TypeError, AttributeError, json.JSONDecodeError):
        raise ValueError("it answers like neither podman nor docker") from None


def reason_in(stderr: str) -> str:
    """An engine says what went wrong last, after its warnings."""
    lines = stderr.strip().splitlines()
    start = max((at for at, line in enumerate(lines) if line.startswith(ERROR_STARTS)), default=-1)
    reason = " ".join(line.strip() for line in lines[start:])
    for opening in ERROR_STARTS:
        reason = reason.removeprefix(opening)
    return reason
