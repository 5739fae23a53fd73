"""The system under test: `headrace up`, with a second replica of every service beside it."""

import asyncio
import contextlib
import subprocess

import httpx
import psutil

from tests.support.api import PLAIN_HTTP
from tests.support.ports import free_port
from tests.support.stack import HEADRACE, environment, is_ready
from tests.support.tripwire import Tripwire

SERVICES = ("api", "scheduler", "supervisor", "executor")
SERVERS = ("postgres", "rabbitmq")
LEASE = 6
SETTINGS = {"lease": LEASE, "drain_grace": "1s", "slots": 12}


class System:
    def __init__(self, stack, workspace):
        self.stack, self.workspace = stack, workspace
        self.ports = {service: free_port() for service in SERVICES}
        self.replicas = {}
        self.broker = Tripwire(stack.broker_url)  # of the second executor
        self.apis = [
            httpx.AsyncClient(
                base_url=f"{url}/api/v1/workspaces/{workspace}",
                headers={"Authorization": f"Bearer {stack.token}"},
                timeout=60,
                **PLAIN_HTTP,
            )
            for url in (stack.url, self.probe("api-2"))
        ]

    @contextlib.asynccontextmanager
    async def running(self):
        keeping = asyncio.create_task(self.keep_replicas())
        try:
            with self.broker:
                await self.all_ready()
                yield self
        finally:
            keeping.cancel()
            for replica in self.replicas.values():
                replica.kill()
                replica.wait()
            for api in self.apis:
                await api.aclose()

    async def keep_replicas(self):
        stack = self.stack
        known = {"broker_url": stack.broker_url, "database_url": stack.database_url}
        known |= {"url": stack.url, "bootstrap_token": stack.token, "files": stack.data / "files"}
        while True:
            for service, port in self.ports.items():
                if service not in self.replicas or self.replicas[service].poll() is not None:
                    own = {"broker_url": self.broker.url} if service == "executor" else {}
                    env = environment(**stack.settings | known | own | {"port": port})
                    with (stack.data / "logs" / f"{service}-2.log").open("a") as log:
                        command = [HEADRACE, "serve", service]
                        started = subprocess.Popen(command, env=env, stdout=log, stderr=log)
                    self.replicas[service] = started
            await asyncio.sleep(0.1)

    @property
    def parts(self):
        return [*SERVERS, *(f"{service}-{n}" for service in SERVICES for n in (1, 2))]

    def pid(self, part):
        name, _, replica = part.partition("-")
        if replica == "2":
            return self.replicas[name].pid
        return self.stack.info["pids"].get(own_name(name))

    def processes(self, part):
        """Postgres is many. An executor's jobs and guard are not the executor."""
        first = psutil.Process(self.pid(part))
        return [first, *first.children()] if part == "postgres" else [first]

    def probe(self, part):
        name, _, replica = part.partition("-")
        if replica == "2":
            return f"http://127.0.0.1:{self.ports[name]}"
        return self.stack.info["probes"][own_name(name)]

    async def all_ready(self):
        for part in self.parts[len(SERVERS) :]:
            await until(lambda part=part: is_ready(self.probe(part)), f"{part} to be ready")


def own_name(service):
    return "executor-default" if service == "executor" else service


async def until(probe, what, seconds=120):
    try:
        async with asyncio.timeout(seconds):
            while not await asyncio.to_thread(probe):
                await asyncio.sleep(0.25)
    except TimeoutError:
        raise AssertionError(f"waited {seconds} s for {what}") from None
