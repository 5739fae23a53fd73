"""Stands in for a kubelet: it really runs a pod's containers, and gives the pod's status."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.support.stack import HEADRACE

AGENT_IMAGE = "localhost/headrace:test"
NO_NEW_PRIVILEGES = "--security-opt=no-new-privileges"
ENTRYPOINT = ["env", "--block-signal=TERM", HEADRACE]


def expanded(text):
    """As Kubernetes does. No pod of ours means to use $(NAME)."""
    assert not re.search(r"\$\(\w+\)", text.replace("$$", ""))
    return text.replace("$$", "$")


def variables_of(container, secret):
    def value(variable):
        if "value" in variable:
            return expanded(variable["value"])
        reference = variable["valueFrom"].get("secretKeyRef")
        return secret[reference["key"]] if reference else "127.0.0.1"

    return {each["name"]: value(each) for each in container.get("env", ())}


def command_of(container):
    entrypoint = ENTRYPOINT if container["image"] == AGENT_IMAGE else []
    words = [*container.get("command", entrypoint), *container.get("args", ())]
    return [expanded(word) for word in words]


class PodOfProcesses:
    """Each container is a process group. Its volumes are folders, at other paths than it asks."""

    def __init__(self, pod, secret):
        self.spec, self.secret = pod["spec"], secret
        self.containers = {each["name"]: each for each in self.spec["containers"]}
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-pod-"))
        self.processes, self.reasons, self.earlier = {}, {}, {}
        self._lock, self._is_stopping = threading.RLock(), False
        self.folder.chmod(0o755)
        for volume in self.spec.get("volumes", ()):
            assert "emptyDir" in volume or "projected" in volume  # the latter stays empty
            (self.folder / volume["name"]).mkdir()
            (self.folder / volume["name"]).chmod(0o777)
        for name in self.containers:
            self.start(name)

    def start(self, name):
        with self._lock, (self.folder / f"{name}.log").open("w") as log:
            if name in self.processes:
                self.earlier[name] = self._state(name)
            argv, env = self.launch(self.containers[name])
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(argv, env=env, cwd="/", start_new_session=True, **streams)
            self.processes[name] = process

    def launch(self, container):
        def here(text):
            for mount in container["volumeMounts"]:
                if text == mount["mountPath"]:
                    return str(self.folder / mount["name"])
            return text

        env = {name: here(text) for name, text in variables_of(container, self.secret).items()}
        return list(map(here, command_of(container))), {"PATH": os.defpath} | env

    def kill(self, name, reason=None):
        with self._lock:
            self.reasons[name] = reason
            if self.processes[name].returncode is None:
                self.signal_all(name)
                self.processes[name].wait()

    def signal_all(self, name):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, signal.SIGKILL)

    def terminate(self):
        if not self._is_stopping:
            self._is_stopping = True
            for process in self.processes.values():
                process.terminate()

    def has_ended(self, name=None):
        names = [name] if name else self.processes
        return all(self.processes[each].poll() is not None for each in names)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def status(self):
        with self._lock:
            statuses = [
                {"name": name, "image": container["image"], "imageID": "", "ready": False}
                | {"state": self._state(name), "lastState": self.earlier.get(name, {})}
                | {"restartCount": int(name in self.earlier)}
                for name, container in self.containers.items()
            ]
            codes = [process.returncode for process in self.processes.values()]
        phase = "Running" if None in codes else "Failed" if any(codes) else "Succeeded"
        scheduled = {"type": "PodScheduled", "status": "True"}
        return {"phase": phase, "conditions": [scheduled], "containerStatuses": statuses}

    def _state(self, name):
        if (code := self.processes[name].poll()) is None:
            return {"running": {}}
        ended = {"exitCode": code if code >= 0 else 128 - code}
        ended["reason"] = self.reasons.get(name) or ("Error" if code else "Completed")
        return {"terminated": ended | ({"message": self.log(name)[-2048:]} if code else {})}

    def remove(self):
        for name in self.processes:
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)


class PodOfContainers(PodOfProcesses):
    """In podman, with the user, mounts and limits on privilege that the pod asks for.

    `borrowed` has, by image, the options that lend it this machine's programs and network.
    """

    def __init__(self, pod, secret, podman, borrowed):
        self._podman, self._borrowed, self._name = podman, borrowed, pod["metadata"]["name"]
        super().__init__(pod, secret)

    def launch(self, container):
        name, security = f"{self._name}-{container['name']}", container["securityContext"]
        env = variables_of(container, self.secret)
        options = ["--rm", f"--name={name}", "--pull=never", "--passwd=false"]
        options += [f"--user={self.spec['securityContext']['runAsUser']}:0"]
        options += [f"--cap-drop={each}" for each in security["capabilities"]["drop"]]
        options += [] if security["allowPrivilegeEscalation"] else [NO_NEW_PRIVILEGES]
        if security.get("readOnlyRootFilesystem"):
            options += ["--read-only", "--read-only-tmpfs=false"]
        options += [f"--env={name}={value}" for name, value in env.items()]
        for mount in container.get("volumeMounts", ()):
            how = "ro" if mount.get("readOnly") else "rw"
            options.append(f"--volume={self.folder / mount['name']}:{mount['mountPath']}:{how}")
        if "command" in container:
            options.append(f"--entrypoint={json.dumps([*map(expanded, container['command'])])}")
        options += self._borrowed.get(container["image"], ())
        arguments = map(expanded, container.get("args", ()))
        return [self._podman.program, "run", *options, container["image"], *arguments], None

    def signal_all(self, name):
        argv = [self._podman.program, "kill", f"{self._name}-{name}"]
        subprocess.run(argv, capture_output=True)  # it may just have ended
