"""A real podman or docker with a store of its own, and tiny images made of this machine's files."""

import contextlib
import ensurepip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

from headrace_executor.processes.folder_removal import remove_tree
from headrace_stack.debian_packages import environment
from tests.support.debian import root_with
from tests.support.waiting import eventually

TOOLS = ("sh", "bash", "cat", "sleep", "mkdir", "chmod", "head", "tee")
SITE = "/opt/packages"
UNWANTED = re.compile(r"/(tests?|site-packages|config-[^/]*|lib2to3|idlelib|include|.*flight.*)$")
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
static_dir = "{folder}/database"
volume_path = "{folder}/volumes"
helper_binaries_dir = {helpers}
conmon_path = ["{conmon}"]
conmon_env_vars = {for_conmon}
[engine.runtimes]
runc = ["{runc}"]
[network]
network_backend = "{backend}"
network_config_dir = "{folder}/networks"
"""
STORAGE_CONF = """
[storage]
driver = "{driver}"
graphroot = "{store}"
rootless_storage_path = "{store}"
runroot = "{folder}/run"
[storage.options.vfs]
ignore_chown_errors = "true"
[storage.options.overlay]
# Else one podman that ends unmounts the layers of another that shares its store.
skip_mount_home = "true"
"""
# A test that asks for an image by mistake must not reach a real registry.
REGISTRIES_CONF = """
[[registry]]
location = "docker.io"
blocked = true
"""


def write_layer(path, programs=TOOLS, *, python=None):
    """A tar of these programs and their libraries. `python` lists packages to add besides pip."""
    found, links = {f"/bin/{name}": shutil.which(name) for name in programs}, {}
    trees = {} if python is None else python_trees(python)
    if trees:
        links["usr/bin/python3"] = interpreter = Path(sys.executable).resolve()
        found[str(interpreter)] = interpreter
    modules = [each for tree in trees.values() for each in tree.glob("lib-dynload/*.so")]
    modules += [each for name, tree in trees.items() if SITE in name for each in tree.glob("*.so")]
    linked = subprocess.run(["ldd", *found.values(), *modules], capture_output=True, text=True)
    libraries = map(os.path.normpath, re.findall(r"(/\S+) \(0x", linked.stdout))
    found |= {name: name for name in libraries if "site-packages" not in name}

    def wanted(entry):
        entry.uid = entry.gid = 0
        return None if UNWANTED.search(entry.name) else entry

    # docker closes to other users a folder that the tar does not list.
    above = {str(each)[1:] for name in found | trees | links for each in Path("/", name).parents}
    folders = dict.fromkeys(sorted(above - {""} | {"tmp", "etc"}))
    with tarfile.open(path, "w") as tar:
        for name, target in (folders | links).items():
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.SYMTYPE if target else tarfile.DIRTYPE
            entry.linkname, entry.mode = str(target or ""), 0o1777 if name == "tmp" else 0o755
            tar.addfile(entry)
        for name, source in (found | trees).items():
            tar.add(Path(source).resolve(), name, filter=wanted)
    return path


def python_trees(packages):
    """Of the Python that runs the tests, by their paths in the image."""
    library, installed = (Path(sysconfig.get_path(part)) for part in ("stdlib", "platlib"))
    wheels = (Path(ensurepip.__path__[0], "_bundled"), Path("/usr/share/python-wheels"))
    pip = next(each for folder in wheels for each in folder.glob("pip-*.whl"))
    trees = {f"{SITE}/{name}": installed / name for name in packages}
    return trees | {str(library): library, f"{SITE}/pip.whl": pip}


class Engine:
    """`program` starts it with its settings, and notes its arguments and variables in `calls`.

    Given a `NetworkNamespace`, it runs there and can make networks.
    """

    def __init__(self, network=None):
        self.network = network

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-engine-"))
        self.program, self.calls = self.folder / self.name, self.folder / "calls"
        argv, env = self.set_up()
        exports = " ".join(shlex.quote(f"{name}={value}") for name, value in env.items())
        self.program.write_text(
            f'#!/bin/sh\n{{ echo "$@"; env; }} >>{self.calls}\n'
            f'[ ! -e "{self.folder}/refuse-$1" ] || {{ echo "Error: broken" >&2; exit 125; }}\n'
            f'exec env {exports} {shlex.join(map(str, argv))} "$@"\n'
        )
        self.program.chmod(0o755)
        return self

    def __call__(self, *arguments):
        argv, env = [self.program, *arguments], {"PATH": os.defpath}  # `calls` notes each variable
        done = subprocess.run(argv, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def image(self, name, programs=TOOLS, *, python=None, changes=()):
        """`changes` are lines of a Dockerfile."""
        layer = write_layer(self.folder / "layer.tar", programs, python=python)
        changes = [*changes, *([] if python is None else [f"ENV PYTHONPATH={SITE}:{SITE}/pip.whl"])]
        self("import", *(f"--change={change}" for change in changes), layer, name)
        return name

    @contextlib.contextmanager
    def refusing(self, *commands):
        flags = [self.folder / f"refuse-{command}" for command in commands]
        for flag in flags:
            flag.touch()
        try:
            yield
        finally:
            for flag in flags:
                flag.unlink()

    def containers(self, *, running=False):
        return self("ps", f"--all={not running}", "--format={{.Names}}").split()

    def remove_containers(self):
        if left := self.containers():
            self("rm", "--force", *left)


class Podman(Engine):
    """Given a `store`, which needs root, it keeps its images there."""

    name = "podman"

    def __init__(self, network=None, store=None):
        super().__init__(network)
        self.store = store

    def set_up(self):
        root, folder = root_with("usr/bin/podman", "podman"), self.folder
        conmon = next(each for top in (root, Path("/")) for each in top.glob("usr/bin/conmon"))
        runc = root_with("usr/sbin/runc", "runc") / "usr/sbin/runc"
        (settings := folder / ".config/containers").mkdir(parents=True)
        places = {"root": root, "folder": folder, "conmon": conmon, "runc": runc}
        places |= {"store": self.store or folder / "store", "helpers": "[]", "backend": "cni"}
        places["driver"] = "overlay" if self.store else "vfs"
        env = environment(root) | {
            "HOME": folder,
            "XDG_RUNTIME_DIR": folder,
            "CONTAINERS_CONF": settings / "containers.conf",
            "CONTAINERS_STORAGE_CONF": settings / "storage.conf",
            "CONTAINERS_REGISTRIES_CONF": settings / "registries.conf",
        }
        if os.geteuid() and not shutil.which("newuidmap"):
            # podman needs that program for a user who is in /etc/subuid, as new accounts are.
            env["USER"] = "nobody"
        if self.network:
            netavark = root_with("usr/lib/podman/netavark", "netavark") / "usr/lib/podman"
            pause = root_with("usr/bin/catatonit", "catatonit") / "usr/bin"
            places |= {"helpers": json.dumps([str(netavark), str(pause)]), "backend": "netavark"}
            env["PATH"] += f":{self.network.tools}"
        # conmon calls podman when a container ends. If that fails, each end takes 20 seconds.
        places["for_conmon"] = json.dumps([f"{name}={value}" for name, value in env.items()])
        texts = {
            "containers.conf": CONTAINERS_CONF.format(**places),
            "storage.conf": STORAGE_CONF.format(**places),
            "registries.conf": REGISTRIES_CONF,
            "policy.json": json.dumps({"default": [{"type": "insecureAcceptAnything"}]}),
        }
        for name, text in texts.items():
            (settings / name).write_text(text)
        return [*(self.network.command if self.network else ()), root / "usr/bin/podman"], env

    def trust(self, registry):
        """Lets it pull from that HOST:PORT without TLS."""
        with (self.folder / ".config/containers/registries.conf").open("a") as file:
            file.write(f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n')

    def __exit__(self, *_):
        self.remove_containers()
        with contextlib.suppress(OSError):  # what keeps an ordinary user's namespace
            os.kill(int(next(self.folder.rglob("pause.pid"), self.folder / "none").read_text()), 9)
        remove_tree(str(self.folder))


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
            "storage-driver": "overlay2" if self.network else "vfs",
            "bridge": "none",
        } | dict.fromkeys(("iptables", "ip-forward", "ip-masq"), bool(self.network))
        (folder / "daemon.json").write_text(json.dumps(settings))
        with (folder / "daemon.log").open("w") as log:
            argv = [root / "usr/sbin/dockerd", f"--config-file={folder}/daemon.json"]
            if self.network:
                argv[:0] = self.network.command
                env["PATH"] = f"{self.network.tools}:{env['PATH']}"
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
        remove_tree(str(self.folder))
