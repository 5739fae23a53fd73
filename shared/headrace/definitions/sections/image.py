"""What a script job's `image`, `cpu` and `memory` may be."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from headrace.definitions.fields import Text
from headrace.definitions.sections.spark import valid_memory

LONGEST_IMAGE_NAME = 400
LEAST_MEMORY = 16 * 1024**2
MEMORY_UNITS = {"m": 1024**2, "g": 1024**3, "t": 1024**4}
DEFAULT_REGISTRY = "docker.io"

_HOST = r"(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?"
_PART = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
REPOSITORY = re.compile(
    rf"(?P<path>{_PART}(?:/{_PART})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?"
    r"(?:@(?P<digest>sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}))?",
    re.ASCII,
)
# podman reads what follows one of these as a path or a store on its own machine.
TRANSPORT = re.compile(
    r"(?:atomic|containers-storage|dir|docker-archive|docker-daemon|oci|oci-archive|ostree|sif"
    r"|tarball):"
)
IMAGE_ADVICE = "Write [REGISTRY/]NAME[:TAG], such as python:3.12 or ghcr.io/acme/train:3"


class ImageName(NamedTuple):
    registry: str
    path: str
    tag: str | None
    digest: str | None

    @property
    def is_latest(self) -> bool:
        return not self.digest and self.tag in (None, "latest")

    def __str__(self) -> str:
        """With its registry, as Docker and Kubernetes complete it."""
        tag, digest = f":{self.tag}" if self.tag else "", f"@{self.digest}" if self.digest else ""
        return f"{self.registry}/{self.path}{tag}{digest}"


def parse_image_name(text: str) -> ImageName | None:
    """None for all that an engine could take for an option, a file or a folder."""
    if len(text) > LONGEST_IMAGE_NAME or TRANSPORT.match(text):
        return None
    first, slash, rest = text.partition("/")
    has_registry = bool(slash) and (first == "localhost" or "." in first or ":" in first)
    registry, repository = (first, rest) if has_registry else (DEFAULT_REGISTRY, text)
    if not (re.fullmatch(_HOST, registry) and (found := REPOSITORY.fullmatch(repository))):
        return None
    is_official = registry == DEFAULT_REGISTRY and "/" not in found["path"]
    path = f"library/{found['path']}" if is_official else found["path"]
    return ImageName(registry, path, found["tag"], found["digest"])


def memory_bytes(memory: str) -> int:
    return int(memory[:-1]) * MEMORY_UNITS[memory[-1]]


def valid_memory_limit(memory: str) -> str:
    if memory_bytes(memory := valid_memory(memory)) < LEAST_MEMORY:
        raise ValueError("must be at least 16m")
    return memory


def as_cores(value: object) -> object:
    """Kubernetes writes half a core as 500m."""
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,7}m", value):
        return int(value[:-1]) / 1000
    return value


def valid_cores(cores: float) -> float:
    if not 0.01 <= cores <= 1024:
        raise ValueError("must be from 0.01 to 1,024 cores")
    return cores


Cores = Annotated[
    float,
    AfterValidator(valid_cores),
    BeforeValidator(as_cores),
    WithJsonSchema({"type": ["number", "string"], "examples": [2, 0.5, "500m"]}),
]
MemoryLimit = Annotated[Text, AfterValidator(valid_memory_limit)]
