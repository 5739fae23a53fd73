"""A real podman or docker with a store of its own, and tiny images made of this machine's files."""

import contextlib
import ensurepip
import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from headrace_stack.debian_packages import environment
from tests.support.debian import root_with
from tests.support.waiting import eventually

TOOLS = ("sh", "bash", "cat", "sleep", "mkdir", "chmod", "head", "tee")
PYTHON = Path("/usr/bin/python3")
# runc and these limits, since crun and podman's own limits fail on some virtual machines.
CONTAINERS_CONF = """
[containers]
netns = "none"
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
default_sysctls = []
seccomp_profile = "{root}/usr/share/containers/seccomp.json"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "{folder}/state"
conmon_path = ["{conmon}"]
[engine.runtimes]
runc = ["{runc}"]
[network]
network_config_dir = "{folder}/networks"
"""
STORAGE_CONF = """
[storage]
driver = "vfs"
graphroot = "{folder}/store"
rootless_storage_path = "{folder}/store"
runroot = "{folder}/run"
[storage.options.vfs]
ignore_chown_errors = "true"
"""
# A test that asks for an image by mistake must not reach a real registry.
REGISTRIES_CONF = """
[[registry]]
location = "docker.io"
blocked = true
"""


def program_of(path, package):
    return root_with(path, package) / path


def write_layer(path, programs=TOOLS, *, python=False):
    """A tar of these programs with their libraries, and perhaps of Python with pip."""
    found = {f"/bin/{name}": shutil.which(name) for name in programs}
    trees = {}
    if python:
        root = root_with("usr/lib/python3.*/os.py", "python3")
        library = max(root.glob("usr/lib/python3.*/os.py")).parent
        found[str(PYTHON)] = root / "usr/bin" / library.name
        wheels = (Path(ensurepip.__path__[0], "_bundled"), Path("/usr/share/python-wheels"))
        wheel = next(each for folder in wheels for each in folder.glob("pip-*.whl"))
        trees = {f"/usr/lib/{library.name}": library, "/opt/pip.whl": wheel}
    modules = [each for tree in trees.values() for each in tree.glob("lib-dynload/*.so")]
    linked = subprocess.run(["ldd", *found.values(), *modules], capture_output=True, text=True)
    found |= {name: name for name in re.findall(r"(/\S+) \(0x", linked.stdout)}

    def wanted(entry):
        entry.uid = entry.gid = 0
        return None if re.search(r"/(test|config-[^/]*|lib2to3|idlelib)$", entry.name) else entry

    with tarfile.open(path, "w") as tar:
        for name, mode in (("tmp", 0o1777), ("etc", 0o755)):
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, mode
            tar.addfile(entry)
        for name, source in (found | trees).items():
            tar.add(Path(source).resolve(), name, filter=wanted)
    return path


class Engine:
    """`program` starts it with its settings, and notes its arguments and variables in `calls`."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-engine-"))
        self.program, self.calls = self.folder / self.name, self.folder / "calls"
        argv, env = self.set_up()
        exports = " ".join(shlex.quote(f"{name}={value}") for name, value in env.items())
        self.program.write_text(
            f'#!/bin/sh\n{{ echo "$@"; env; }} >>{self.calls}\n'
            f'exec env {exports} {shlex.join(map(str, argv))} "$@"\n'
        )
        self.program.chmod(0o755)
        return self

    def __call__(self, *arguments):
        done = subprocess.run([self.program, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def image(self, name, programs=TOOLS, *, python=False, changes=()):
        """`changes` are lines of a Dockerfile."""
        layer = write_layer(self.folder / "layer.tar", programs, python=python)
        changes = [*changes, *(["ENV PYTHONPATH=/opt/pip.whl"] if python else [])]
        self("import", *(f"--change={change}" for change in changes), layer, name)
        return name

    def containers(self, *, running=False):
        return self("ps", f"--all={not running}", "--format={{.Names}}").split()

    def remove_containers(self):
        if left := self.containers():
            self("rm", "--force", *left)


class Podman(Engine):
    name = "podman"

    def set_up(self):
        root, folder = root_with("usr/bin/podman", "podman"), self.folder
        conmon = next(each for top in (root, Path("/")) for each in top.glob("usr/bin/conmon"))
        runc = program_of("usr/sbin/runc", "runc")
        (settings := folder / ".config/containers").mkdir(parents=True)
        places = {"root": root, "folder": folder, "conmon": conmon, "runc": runc}
        texts = {
            "containers.conf": CONTAINERS_CONF.format(**places),
            "storage.conf": STORAGE_CONF.format(**places),
            "registries.conf": REGISTRIES_CONF,
            "policy.json": json.dumps({"default": [{"type": "insecureAcceptAnything"}]}),
        }
        for name, text in texts.items():
            (settings / name).write_text(text)
        return [root / "usr/bin/podman"], environment(root) | {
            "HOME": folder,
            "XDG_RUNTIME_DIR": folder,
            "CONTAINERS_CONF": settings / "containers.conf",
            "CONTAINERS_STORAGE_CONF": settings / "storage.conf",
            "CONTAINERS_REGISTRIES_CONF": settings / "registries.conf",
        }

    def trust(self, registry):
        """Lets it pull from that HOST:PORT without TLS."""
        with (self.folder / ".config/containers/registries.conf").open("a") as file:
            file.write(f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n')

    def __exit__(self, *_):
        self.remove_containers()
        with contextlib.suppress(OSError):  # what keeps an ordinary user's namespace
            os.kill(int(next(self.folder.rglob("pause.pid"), self.folder / "none").read_text()), 9)
        shutil.rmtree(self.folder, ignore_errors=True)


class Docker(Engine):
    """Its daemon needs root."""

    name = "docker"

    def set_up(self):
        root, folder = root_with("usr/sbin/dockerd", "docker.io"), self.folder
        env = environment(root) | {"HOME": folder, "DOCKER_HOST": f"unix://{folder}/socket"}
        env["PATH"] = f"{root}/usr/bin:{root}/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
        settings = {
            "hosts": [env["DOCKER_HOST"]],
            "data-root": f"{folder}/store",
            "exec-root": f"{folder}/run",
            "pidfile": f"{folder}/pid",
            "deprecated-key-path": f"{folder}/key.json",
            "storage-driver": "vfs",
            "bridge": "none",
        } | dict.fromkeys(("iptables", "ip-forward", "ip-masq"), False)
        (folder / "daemon.json").write_text(json.dumps(settings))
        with (folder / "daemon.log").open("w") as log:
            argv = [root / "usr/sbin/dockerd", f"--config-file={folder}/daemon.json"]
            self.daemon = subprocess.Popen(argv, env=env, stdout=log, stderr=log)
        eventually(lambda: self.daemon.poll() is not None or "API listen" in self.log())
        assert self.daemon.poll() is None, self.log()
        return [root / "usr/bin/docker"], env

    def log(self):
        return (self.folder / "daemon.log").read_text()

    def trust(self, registry):
        """docker needs no TLS on the loopback."""

    def __exit__(self, *_):
        try:
            self.remove_containers()
        finally:
            self.daemon.terminate()
            self.daemon.wait(60)
        shutil.rmtree(self.folder, ignore_errors=True)
