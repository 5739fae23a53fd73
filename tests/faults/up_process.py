"""`headrace up` as its user meets it: a process, its output and its folder."""

import contextlib
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil

from headrace.local_stack import read_stack
from tests.support.api import Api, bash, workflow
from tests.support.stack import HEADRACE, environment, is_ready
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
PARTS = {"postgres", "rabbitmq", "epmd", "api", "scheduler", "supervisor", "executor-default"}


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class Up:
    def __init__(self, data, *, port=0, env=None, command=HEADRACE, **popen):
        self.data = data
        self._output = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [command, "up", "--data", data, "--port", str(port)],
            env=environment() | (env or {}),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            **popen,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            self._output.close()

    @property
    def output(self):
        return Path(self._output.name).read_text()

    @property
    def stack(self):
        return read_stack(self.data)

    def ready(self):
        eventually(
            lambda: "Headrace is ready" in self.output or self.process.poll() is not None, 150
        )
        assert self.process.poll() is None, self.output
        return self.stack

    def refusal(self):
        assert self.process.wait(90) == 1, self.output
        assert "Traceback" not in self.output
        return self.output

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(90)

    def assert_a_signal_stops_everything(self, number):
        family = self.family()
        assert self.stop(number) == 0
        assert alive(family) == []
        assert not (self.data / "stack.json").exists()
        log = self.data / "logs/postgres.log"
        assert log.read_text().endswith("database system is shut down\n")

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def serving(self):
        return all(map(is_ready, self.stack["probes"].values()))

    def api(self):
        return contextlib.closing(Api(self.stack["url"], self.stack["token"], "tests"))

    def begin(self, script):
        """Start a run of one bash job."""
        with self.api() as api:
            api.apply(workflow(bash("only", script)))
            return api.start()

    def output_of(self, run):
        with self.api() as api:
            ended = api.finish(run)
        assert ended["state"] == "succeeded", ended
        return ended["jobs"][0]["output"]

    def bash(self, script):
        return self.output_of(self.begin(script))

    def sleeping_job(self, seconds):
        """The run of a job that sleeps and then says `woke`, and its process."""
        run = self.begin(f"sleep {seconds}; echo woke")

        def sleeper():
            with contextlib.suppress(psutil.NoSuchProcess):
                return next((each for each in self.family() if each.name() == "sleep"), None)

        return run, eventually(sleeper)
