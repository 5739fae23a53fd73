"""Makes a project's own packages usable straight from the working folder.

They are never installed, so a change of code builds no environment and no job can run old code.
"""

import re
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from headrace_executor.python_env.manifests import Manifest

SCRIPTS, METADATA = ".headrace/bin", ".headrace/packages"
PLAIN_NAME = re.compile(r"\w[\w.+-]*")
TARGET = re.compile(r"(?P<module>[\w.]+)\s*:\s*(?P<function>[\w.]+)")
SCRIPT = """\
#!/usr/bin/env python3
import sys
from pkgutil import resolve_name

if __name__ == "__main__":
    sys.exit(resolve_name("{module}:{function}")())
"""


@dataclass(slots=True)
class OwnPackages:
    search_paths: dict[str, list[str]] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    """The files that an installer would have made: console scripts, and each package's metadata."""


def own_packages(manifests: list[Manifest], import_folders: list[str]) -> OwnPackages:
    texts: dict[str, str] = {}
    for manifest in manifests:
        if manifest.name and PLAIN_NAME.fullmatch(f"{manifest.name}-{manifest.version}"):
            texts |= files_of(manifest, manifest.name)
    imported = list(dict.fromkeys([*import_folders, *([METADATA] if texts else [])]))
    has_scripts = any(path.startswith(SCRIPTS) for path in texts)
    return OwnPackages(
        {"PYTHONPATH": imported} | ({"PATH": [SCRIPTS]} if has_scripts else {}), texts
    )


def files_of(manifest: Manifest, name: str) -> dict[str, str]:
    version, groups = manifest.version, manifest.entry_points()
    folder = f"{METADATA}/{canonicalize_name(name).replace('-', '_')}-{version}.dist-info"
    texts = {f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"}
    if groups:
        texts[f"{folder}/entry_points.txt"] = "".join(
            f"[{group}]\n" + "".join(f"{key} = {target}\n" for key, target in entries.items())
            for group, entries in groups.items()
        )
    for script, target in groups.get("console_scripts", {}).items():
        if PLAIN_NAME.fullmatch(script) and (parts := TARGET.match(str(target))):
            texts[f"{SCRIPTS}/{script}"] = SCRIPT.format(**parts.groupdict())
    return texts
