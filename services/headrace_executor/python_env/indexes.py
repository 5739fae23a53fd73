"""Turns this machine's pip and uv settings into those with which uv installs a job's packages."""

import configparser
import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
NETWORK = (*PROXIES, "UV_SYSTEM_CERTS", "SSL_CERT_FILE", "SSL_CLIENT_CERT")
FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "constraint": "UV_CONSTRAINT",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}
# These name places of the executor's user, or another Python than the job's.
NOT_FOR_JOBS = ("UV_CACHE_DIR", "UV_CONFIG_FILE", "UV_NO_CONFIG", "UV_SYSTEM_PYTHON", "UV_PYTHON")


def config_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("XDG_CONFIG_HOME") or Path(environment.get("HOME", "/"), ".config"))


def pip_settings(environment: Mapping[str, str]) -> dict[str, str]:
    files = [
        Path("/etc/xdg/pip/pip.conf"),
        Path("/etc/pip.conf"),
        Path(environment.get("HOME", "/"), ".pip/pip.conf"),
        config_home(environment) / "pip/pip.conf",
        Path(environment.get("PIP_CONFIG_FILE", os.devnull)),
    ]
    parser = configparser.RawConfigParser(strict=False)
    if environment.get("PIP_CONFIG_FILE") != os.devnull:
        parser.read(files)
    written = [item for s in ("global", "install") if s in parser for item in parser.items(s)]
    return {key.replace("_", "-"): value for key, value in written} | pip_variables(environment)


def pip_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """By the names of pip's options."""
    given = ((k[4:], v) for k, v in environment.items() if k.startswith("PIP_") and v)
    return {name.lower().replace("_", "-"): value for name, value in given}


def as_uv_names(pip: Mapping[str, str]) -> dict[str, str]:
    return {
        name: ("," if key == "find-links" else " ").join(pip[key].split())
        for key, name in FROM_PIP.items()
        if key in pip
    }


def uv_variables(environment: Mapping[str, str]) -> dict[str, str]:
    pip = pip_settings(environment)
    variables = {"UV_SYSTEM_CERTS": "1"} | as_uv_names(pip)
    if "extra-index-url" in pip:
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # what pip does with that setting
    return variables | {
        name: value
        for name, value in environment.items()
        if name.upper() in PROXIES or (name.startswith("UV_") and not name.startswith(NOT_FOR_JOBS))
    }


def uv_options(environment: Mapping[str, str]) -> list[str]:
    offline = pip_settings(environment).get("no-index", "").lower() in ("1", "true", "yes", "on")
    return ["--no-index"] if offline else []


def uv_config(environment: Mapping[str, str]) -> str:
    """The text of the executor's `uv.toml`, which the jobs' user may not be able to read."""
    named = Path(environment.get("UV_CONFIG_FILE", ""))
    for file in (named, config_home(environment) / "uv/uv.toml", Path("/etc/uv/uv.toml")):
        with contextlib.suppress(OSError):
            return file.read_text()
    return ""
