"""Finds a job's image on the machine or pulls it, and refuses one that would steer its engine."""

import json
import posixpath
import time
from collections.abc import Callable
from typing import Any

from headrace.definitions.problems import quoted
from headrace.definitions.sections.image import (
    DEFAULT_REGISTRY,
    IMAGE_ADVICE,
    ImageName,
    parse_image_name,
)
from headrace_executor.errors import JobError
from headrace_executor.images.answers import Capabilities
from headrace_executor.images.engine import ImageEngine
from headrace_executor.images.start_files import WORK

BUILT_HERE = "localhost"
"""The registry in the name of an image that podman has built."""
# Before 4.6, podman hands an image's annotations to the runtime, which obeys these as root.
RUNTIME_ANNOTATIONS = (
    *("org.systemd.", "run.oci.", "org.criu.", "org.opencontainers.runc.", "module.wasm."),
    *("io.podman.", "io.containers.", "io.katacontainers.", "dev.gvisor."),
)

Inspected = dict[str, Any]


async def image_id(
    engine: ImageEngine, can: Capabilities, written: str, say: Callable[[str], None]
) -> str:
    """The container is made from the id, so it is the image that was checked, and no name."""
    if not (name := parse_image_name(written)):
        raise JobError(f"{quoted(written)} is no image's name. {IMAGE_ADVICE}")
    may_be_built = can.is_podman and name.registry == DEFAULT_REGISTRY
    image = await inspected(engine, f"{BUILT_HERE}/{written}") if may_be_built else None
    image = image or await current(engine, name, say)
    if fault := fault_in(image, can):
        raise JobError(f"the image {written} is refused: {fault}")
    return str(image["Id"]).removeprefix("sha256:")


async def current(engine: ImageEngine, name: ImageName, say: Callable[[str], None]) -> Inspected:
    """As on Kubernetes, `latest` is pulled each time, and any other tag only if it is missing."""
    image = await inspected(engine, str(name))
    can_pull = name.registry != BUILT_HERE
    if image and not (name.is_latest and can_pull and image.get("RepoDigests")):
        return image
    if not can_pull:
        raise JobError(f"the image {name} is not on this executor's machine. Build it there")
    say(f"Pulling {name}.")
    started = time.monotonic()
    answer = await engine.ask("pull", "--quiet", str(name), marked=True, seconds=None)
    if answer.status != 0 or not (pulled := await inspected(engine, str(name))):
        advice = ". To run the copy on this machine, give it a tag other than latest"
        raise JobError(f"cannot pull the image {name}: {answer.reason}{advice if image else ''}")
    say(f"Pulled in {time.monotonic() - started:.1f} s.")
    return pulled


async def inspected(engine: ImageEngine, name: str) -> Inspected | None:
    answer = await engine.ask("image", "inspect", name)
    return json.loads(answer.stdout)[0] if answer.status == 0 else None


def fault_in(image: Inspected, can: Capabilities) -> str | None:
    config = image.get("Config") or {}
    for key in image.get("Annotations") or ():
        if key.startswith(RUNTIME_ANNOTATIONS):
            return f"its annotation {quoted(key)} would change how the container is set up"
    for variable in config.get("Env") or ():
        if "=" not in variable:
            return f"its variable {quoted(variable)} has no value, so it would get the machine's"
    for volume in () if can.is_podman else config.get("Volumes") or ():
        if posixpath.normpath(f"/{volume.lstrip('/')}").startswith(f"{WORK}/"):
            return f"its VOLUME {quoted(volume)} would hide a part of the working folder"
    return None
