"""Checks the podman or docker with which this machine's executor runs jobs that have an `image`."""

import os
import subprocess
from collections.abc import Iterator

from headrace_cli.doctor.findings import Finding
from headrace_executor.images.answers import INFO, Capabilities, parse_info, reason_in
from headrace_executor.isolation.landlock import RESOLVE_UNIX_ABI, usable_abi
from headrace_executor.processes.image_containers import NO_ENGINE, engine_environment, find_engine

SUBJECT = "images"
TIMEOUT = 60.0
SHARED_FOLDERS = ("/tmp/", "/var/tmp/")


def images() -> Iterator[Finding]:
    setting = os.environ.get("HEADRACE_IMAGE_ENGINE")
    if setting == NO_ENGINE:
        yield Finding("note", SUBJECT, f"HEADRACE_IMAGE_ENGINE is {NO_ENGINE}, so none runs here")
    elif program := find_engine(setting):
        try:
            yield from judged(capabilities_of(program), usable_abi(), as_root=os.geteuid() == 0)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            advice = f"Mend it until `{program} info` works as the executor's user."
            yield Finding("warning", SUBJECT, f"{program} cannot work here: {error}", advice)
    elif setting:
        text = f"HEADRACE_IMAGE_ENGINE is {setting}, which is not installed"
        yield Finding("problem", SUBJECT, text, "The executor does not start without it.")
    else:
        advice = 'For jobs with an "image" and no "cluster", install one and restart the executor.'
        yield Finding("note", SUBJECT, "neither podman nor docker is installed here", advice)


def capabilities_of(program: str) -> Capabilities:
    env = engine_environment()
    done = subprocess.run(
        [program, *INFO], env=env, capture_output=True, text=True, timeout=TIMEOUT
    )
    if done.returncode != 0:
        raise ValueError(reason_in(done.stderr) or f"exit status {done.returncode}")
    return parse_info(done.stdout)


def judged(can: Capabilities, abi: int, *, as_root: bool) -> Iterator[Finding]:
    yield Finding("ok", SUBJECT, f"they run with {can.name} {can.version}")
    if lacking := [f'"{key}"' for key in ("cpu", "memory") if key not in can.limits]:
        text = f"it cannot enforce {' or '.join(lacking)}, so a job that sets that fails"
        yield Finding("note", SUBJECT, text, "Delegate those cgroups v2 controllers to its user.")
    is_socket = os.environ.get("DOCKER_HOST", "").partition("://")[0] in ("", "unix")
    if not (as_root or can.is_podman or (is_socket and abi >= RESOLVE_UNIX_ABI)):
        text = (
            "docker's daemon cannot be hidden here, so any script can use it to leave its sandbox"
        )
        yield Finding("warning", SUBJECT, text, "Use podman, or run the executor as root.")
    elif not as_root and can.state_folder.startswith(SHARED_FOLDERS):
        text = f"podman keeps its state in {can.state_folder}, where any script can change it"
        advice = "Run `loginctl enable-linger` for this user, and then `podman system reset`."
        yield Finding("warning", SUBJECT, text, advice)
