"""Servers that Debian lacks, installed from conda-forge into the folder of downloads."""

import platform
import shutil
import subprocess

import pytest

from headrace.system_packages import downloads
from tests.support.debian import root_with

IS_EMULATED = platform.machine() != "x86_64"
"""conda-forge builds few servers for other processors."""


def installed(name, *arguments):
    """The folder that holds the x86-64 packages which `arguments` name."""
    prefix = downloads() / "conda" / name
    if not (prefix / "whole").exists():
        if not shutil.which("micromamba"):
            pytest.fail(f"{name} comes from conda-forge: put `micromamba` on PATH", pytrace=False)
        shutil.rmtree(prefix, ignore_errors=True)
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        command += ["--override-channels", "--channel", "conda-forge", "--platform", "linux-64"]
        subprocess.run([*command, *arguments], check=True)
        (prefix / "whole").touch()
    return prefix


def command_for(prefix, program):
    """To be emulated, it must have been installed with `sysroot_linux-64`."""
    if not IS_EMULATED:
        return [prefix / program]
    qemu = "usr/bin/qemu-x86_64-static"
    libraries = prefix / "x86_64-conda-linux-gnu/sysroot"
    return [root_with(qemu, "qemu-user-static") / qemu, "-L", libraries, prefix / program]
