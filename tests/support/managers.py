"""Local servers that answer as YARN's and Kubernetes' REST APIs are documented to.

With `runs`, one really starts the containers' commands, on this machine.
"""

import contextlib
import io
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import uuid
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx

from headrace_executor.spark.clusters.relayed_output import FRAME
from tests.support import yarn_rpc
from tests.support.api import PLAIN_HTTP
from tests.support.kubelet import AGENT_IMAGE, PodOfProcesses, command_of, variables_of
from tests.support.spark import SPARK_HOME, build_jar, jdk
from tests.support.stack import BRIEF_JVM


class Manager:
    def __init__(self):
        self.requests, self.faults, self.runs, self.process = [], [], False, None
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-manager-"))
        manager, self.lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                line = f"{self.command} {url.path}"
                with manager.lock:
                    manager.requests.append((line, dict(parse_qsl(url.query)), self.headers))
                    status, body = manager.respond(line, json.loads(sent or "null"), self.headers)
                self.send_response(status)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            do_POST = do_PUT = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def fail(self, pattern, status, message, *, after_doing_it=False):
        """The next request that matches gets this error."""
        self.faults.append((pattern, status, message, after_doing_it))

    def respond(self, line, body, headers):
        if fault := next((each for each in self.faults if re.search(each[0], line)), None):
            self.faults.remove(fault)
            if fault[3]:
                self.answer(line, body, headers)
            return self.error(*fault[1:3])
        return self.answer(line, body, headers)

    def start(self, argv, env):
        machine = {"PATH": os.defpath, "JAVA_HOME": str(jdk()), "SPARK_HOME": str(SPARK_HOME)}
        machine |= {"SPARK_LOCAL_IP": "127.0.0.1", "TMPDIR": str(self.folder), "LANG": "C.UTF-8"}
        machine |= {"JAVA_TOOL_OPTIONS": BRIEF_JVM}
        self.process = subprocess.Popen(argv, cwd=self.folder, env=machine | env, process_group=0)

    def exit_status(self):
        return self.process and self.process.poll()


class Yarn(Manager):
    ID = "application_1700000000000_0007"
    CONTAINER = "container_1700000000000_0007_01_000001"

    def __init__(self):
        super().__init__()
        self.submissions, self.app, self.log = [], None, ""

    def cluster(self, **keys):
        place = {"master": "yarn", "deploy_mode": "cluster", "api": self.url}
        return {"kind": "Cluster", "name": "c", **place, "spark_home": str(SPARK_HOME), **keys}

    def error(self, status, message):
        name = {404: "NotFoundException", 400: "BadRequestException"}.get(status, "YarnException")
        return status, {"RemoteException": {"exception": name, "message": message}}

    def answer(self, line, body, headers):
        route = line.replace("/ws/v1/cluster/apps", "")
        if route == "POST /new-application":
            room = {"memory": 8192, "vCores": 32}
            return 200, {"application-id": self.ID, "maximum-resource-capability": room}
        if route == "POST ":
            return self._submit(body)
        if route == f"GET /ws/v1/node/containerlogs/{self.CONTAINER}/stderr":
            return 200, self.log
        if self.app and route == f"GET /{self.ID}":
            status, final = self.exit_status(), self.folder / "final-status"
            if final.exists() and final.read_text():  # its driver may not have exited yet
                self.app |= {"state": "FINISHED", "finalStatus": final.read_text()}
            elif status is not None:
                said = f"AM Container exited with  exitCode: {status}\nFailing this attempt."
                self.app |= {"state": "FAILED", "finalStatus": "FAILED", "diagnostics": said}
            return 200, {"app": self.app}
        if self.app and route == f"PUT /{self.ID}/state" and body == {"state": "KILLED"}:
            self.app["wasAskedToDie"] = True
            return 202, {"state": self.app["state"]}
        return self.error(404, f"app with id: {self.ID} not found")

    def as_driver(self, method, route, body=b""):
        """Asks Headrace in the place of the last submission's driver."""
        entries = self.submissions[-1]["am-container-spec"]["environment"]["entry"]
        env = {each["key"]: each["value"] for each in entries}
        headers = {"Headrace-Ticket": env["HEADRACE_TICKET"], "Headrace-Driver": "0" * 36}
        url = f"{env['HEADRACE_DRIVER_URL']}/{route}"
        answer = httpx.request(method, url, content=body, headers=headers, timeout=60, **PLAIN_HTTP)
        return answer.raise_for_status().content

    def print_last(self, text):
        """In the place of that driver. @ is what starts a line that is meant for Headrace."""
        [name] = self.submissions[-1]["application-tags"]["tag"]
        data = f"{text}\n@closed \n".replace("@", f"\x1e{name} ").encode()
        self.as_driver("PUT", "claim")
        self.as_driver("PUT", "output/0", FRAME.pack(b"o", len(data)) + data)

    def _submit(self, body):
        self.submissions.append(body)
        logs = f"{self.url}/node/containerlogs/{self.CONTAINER}/ada"
        self.app = {"id": self.ID, "state": "ACCEPTED", "finalStatus": "UNDEFINED"}
        self.app |= {"diagnostics": "", "amContainerLogs": logs}
        if self.runs:
            spec = body["am-container-spec"]
            command = spec["commands"]["command"].replace("<LOG_DIR>", str(self.folder))
            env = {each["key"]: each["value"] for each in spec["environment"]["entry"]}
            (self.folder / "tmp").mkdir()
            conf = self.folder / "hadoop"
            zipfile.ZipFile(io.BytesIO(build_jar(yarn_rpc.SOURCE))).extractall(conf)
            (conf / "yarn-site.xml").write_text(yarn_rpc.SITE)
            env |= {"HADOOP_CONF_DIR": str(conf), "LOCAL_DIRS": str(self.folder / "tmp")}
            env |= {"NM_HOST": "localhost", "NM_PORT": "1", "NM_HTTP_PORT": "1", "USER": "ada"}
            launch = ["bash", "-c", f'exec /bin/bash -c "{command}"']
            self.start(launch, env | {"CONTAINER_ID": self.CONTAINER})
        return 202, ""


class Kubernetes(Manager):
    """It has room for one pod. A deleted one stays until its containers have run and ended."""

    TOKEN = "a-service-accounts-token"

    def __init__(self):
        super().__init__()
        self.pods, self.pod, self.secret, self.log = [], None, None, ""
        self.script, self.keeps_deleted = None, False

    def __exit__(self, *_):
        super().__exit__()
        self.forget()

    def forget(self):
        """The pod is gone, and its Secret with it."""
        if self.script:
            self.script.remove()
        self.pod = self.secret = self.script = None

    def cluster(self, **keys):
        place = {"master": f"k8s://{self.url}", "deploy_mode": "cluster", "namespace": "jobs"}
        return {
            "kind": "Cluster",
            "name": "c",
            **place,
            "image": "spark:4",
            "agent_image": AGENT_IMAGE,
            "token": self.TOKEN,
        } | keys

    def error(self, status, message):
        said = {"kind": "Status", "status": "Failure", "message": message, "code": status}
        if status == 409:
            said["reason"] = "AlreadyExists" if "already exists" in message else "Conflict"
        return status, said

    def answer(self, line, body, headers):
        if headers.get("Authorization") != f"Bearer {self.TOKEN}":
            return self.error(401, "Unauthorized")
        route = line.replace("/api/v1/namespaces/jobs", "")
        self._catch_up()
        if route == "GET /pods":
            key, _, value = self.requests[-1][1].get("labelSelector", "").partition("=")
            is_asked = self.pod and self.pod["metadata"]["labels"].get(key) == value
            return 200, {"items": [self.pod] if is_asked else []}
        if route == "POST /pods":
            if self.pod:  # the quota, of one pod, is checked before the name
                return self.error(403, "exceeded quota")
            self.secret = None
            self.pods.append(body)
            metadata = body["metadata"] | {"uid": str(uuid.uuid4())}
            self.pod = body | {"metadata": metadata, "status": {"phase": "Pending"}}
            return 201, self.pod
        if route == "POST /secrets":
            return self._keep(body)
        own = f"/pods/{self.pod['metadata']['name']}" if self.pod else None
        if route == f"GET {own}/log":
            return 200, self.log
        if route == f"DELETE {own}":
            self.pod["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z"
            if self.script:
                self.script.terminate()
        elif route != f"GET {own}":
            return self.error(404, "pods not found")
        return 200, self.pod

    def is_deleted(self):
        return bool((pod := self.pod) and "deletionTimestamp" in pod["metadata"])

    def _catch_up(self):
        if self.pod and (status := self.exit_status()) is not None:
            self.end(status, "Error" if status else "Completed")
        if self.script:
            self.pod["status"] = self.script.status()
            if self.is_deleted() and self.script.has_ended() and not self.keeps_deleted:
                self.forget()

    def end(self, status, reason):
        state = {"terminated": {"exitCode": status, "reason": reason}}
        self.show("Failed" if status else "Succeeded", state)

    def show(self, phase, state):
        name = self.pod["spec"]["containers"][-1]["name"]
        self.pod["status"] = {"phase": phase, "containerStatuses": [{"name": name, "state": state}]}

    def _keep(self, secret):
        if self.secret:
            return self.error(409, "secrets already exists")
        self.secret, [container, *others] = secret, self.pod["spec"]["containers"]
        if self.runs and others:
            self.script = PodOfProcesses(self.pod, secret["stringData"])
        elif self.runs:
            self.start(command_of(container), variables_of(container, secret["stringData"]))
            self.show("Running", {"running": {}})
        return 201, secret
