"""Reads what a folder's pyproject.toml, setup.cfg or setup.py says of its package, running none."""

import ast
import configparser
import posixpath
import tomllib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from headrace_executor.errors import JobError
from headrace_executor.python_env.requirement_lines import Read, text_of

PYPROJECT = "pyproject.toml"
MANIFESTS = (PYPROJECT, "setup.cfg", "setup.py")


@dataclass(frozen=True, slots=True)
class Manifest:
    folder: str
    pyproject: dict[str, Any]
    setup: dict[str, Any]
    """The arguments of setuptools' `setup`, as far as they are written out."""

    def path(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, relative))

    def get(self, keys: str) -> Any:
        return value_at(self.pyproject, keys)

    @property
    def name(self) -> str | None:
        name = self.get("project.name") or self.get("tool.poetry.name") or self.setup.get("name")
        return name if isinstance(name, str) else None

    @property
    def version(self) -> str:
        given = self.get("project.version") or self.get("tool.poetry.version")
        version = str(given or self.setup.get("version"))
        return version if version[:1].isdigit() else "0"

    @property
    def has_dynamic_needs(self) -> bool:
        """Whether its dependencies are known only once it is built."""
        return not self.get("project") or "dependencies" in (self.get("project.dynamic") or ())

    def entry_points(self) -> dict[str, dict[str, str]]:
        groups: dict[str, dict[str, str]] = {}
        for group, lines in table(self.setup.get("entry_points")).items():
            for line in lines.splitlines() if isinstance(lines, str) else lines:
                name, equals, target = line.partition("=")
                if equals:
                    groups.setdefault(group, {})[name.strip()] = target.strip()
        for keys in ("tool.poetry.plugins", "project.entry-points"):
            groups |= {group: table(each) for group, each in table(self.get(keys)).items()}
        for keys in ("tool.poetry.scripts", "project.gui-scripts", "project.scripts"):
            if scripts := table(self.get(keys)):
                groups["console_scripts"] = groups.get("console_scripts", {}) | scripts
        return groups

    def import_folders(self, files: Collection[str]) -> list[str]:
        """Where its packages may be, as each of the usual build backends is told."""
        hatch = table(self.get("tool.hatch.build")) | table(
            self.get("tool.hatch.build.targets.wheel")
        )
        mapped = table(self.setup.get("package_dir")) | table(
            self.get("tool.setuptools.package-dir")
        )
        folders = [
            *(path.removesuffix(name.replace(".", "/")) for name, path in mapped.items()),
            *listed(self.get("tool.setuptools.packages.find.where")),
            *(hatch.get("sources") or ()),
            *(posixpath.dirname(path.rstrip("/")) for path in listed(hatch.get("packages"))),
            *(table(each).get("from", "") for each in listed(self.get("tool.poetry.packages"))),
            *listed(self.get("tool.uv.build-backend.module-root")),
            *listed(self.get("tool.pdm.build.package-dir")),
            *([] if self.path("src/__init__.py") in files else ["src"]),  # then it is the package
            ".",
        ]
        return [self.path(folder) for folder in folders]


def read_manifest(folder: str, read: Read) -> Manifest:
    pyproject, cfg, py = (posixpath.normpath(f"{folder}/{name}") for name in MANIFESTS)
    return Manifest(folder, read_toml(pyproject, read), in_cfg(read(cfg)) | in_py(read(py)))


def read_toml(path: str, read: Read) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(read(path) or b""))
    except tomllib.TOMLDecodeError as error:
        raise JobError(f"{path} is not valid TOML: {error}") from None


def in_cfg(data: bytes | None) -> dict[str, Any]:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):  # the installer will say what is wrong
        parser.read_string(text_of(data or b""))
    sections = {name: dict(parser[name]) for name in parser.sections()}
    mapped = sections.get("options", {}).get("package_dir", "").splitlines()
    pairs = (line.partition("=") for line in mapped if "=" in line)
    return sections.get("metadata", {}) | {
        "entry_points": sections.get("options.entry_points"),
        "package_dir": {name.strip(): path.strip() for name, _, path in pairs},
    }


def in_py(data: bytes | None) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(data or b"")):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"):
                for keyword in node.keywords:
                    with suppress(ValueError):
                        arguments[keyword.arg or ""] = ast.literal_eval(keyword.value)
    return arguments


def value_at(value: Any, keys: str) -> Any:
    for key in keys.split("."):
        value = table(value).get(key)
    return value


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
