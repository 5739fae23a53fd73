"""One workspace of a running stack, used over HTTP as a user would."""

import json
import textwrap
import uuid

import httpx

from tests.support.waiting import eventually

ENDED = ("succeeded", "failed", "cancelled")
# For httpx on loopback: no proxy, and no authorities, which take longer to read than a request.
PLAIN_HTTP = {"trust_env": False, "verify": False}


class Api(httpx.Client):
    def __init__(self, url, token, workspace=None):
        self.url, self.token = url, token
        self.workspace = workspace or f"test-{uuid.uuid4().hex[:12]}"
        self.root = f"{url}/api/v1/workspaces/{self.workspace}"
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=self.root, headers=headers, timeout=120, **PLAIN_HTTP)
        ok(self.put(self.root))

    def try_apply(self, *definitions, **options):
        """Takes one YAML text, or definitions as dicts."""
        if isinstance(definitions[0], str):
            return self.post("apply", content=textwrap.dedent(definitions[0]), params=options)
        return self.post("apply", content=json.dumps(definitions), params=options)

    def apply(self, *definitions, **options):
        return ok(self.try_apply(*definitions, **options))["items"]

    def secret(self, name, value):
        ok(self.put(f"secrets/{name}", json={"value": value}))

    def start(self, workflow="w", **body):
        return ok(self.post(f"workflows/{workflow}/runs", json=body))

    def read(self, run, wait=0):
        return ok(self.get(f"runs/{run['id']}", params={"wait": wait}))

    def finish(self, run):
        run = self.read(run, wait=100)
        assert run["state"] in ENDED, run
        return run

    def run(self, workflow="w", **body):
        return self.finish(self.start(workflow, **body))

    def run_jobs(self, *jobs, **keys):
        """Apply a workflow of these jobs, and run it to its end."""
        self.apply(workflow(*jobs, **keys))
        return self.run(keys.get("name", "w"))

    def command(self, run, name, **body):
        return ok(self.post(f"runs/{run['id']}/{name}", json=body))

    def job_when(self, run, name, state):
        """The job, once it is in that state."""
        return eventually(lambda: (found := job(self.read(run), name))["state"] == state and found)

    def logs(self, run, name, **params):
        response = self.get(f"runs/{run['id']}/jobs/{name}/logs", params=params)
        assert response.is_success, response.text
        return response.text

    def result(self, run, name, **params):
        return ok(self.get(f"runs/{run['id']}/jobs/{name}/result", params=params))


def ok(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json() if response.content else None


def workflow(*jobs, name="w", **keys):
    return {"kind": "Workflow", "name": name, "jobs": list(jobs), **keys}


def bash(name, script="true", **keys):
    return {"name": name, "type": "bash", "script": script, **keys}


def query(name, sql, **keys):
    return {"name": name, "type": "query", "connection": "warehouse", "sql": sql, **keys}


def job(run, name):
    return next(each for each in run["jobs"] if each["name"] == name)


def error_of(run, name):
    return job(run, name)["attempts"][-1]["error"]


def states(run):
    return {each["name"]: each["state"] for each in run["jobs"]}
