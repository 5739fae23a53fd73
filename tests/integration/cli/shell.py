"""The real command, as a user runs it: in a pipe, in the background or at a terminal."""

import contextlib
import json
import os
import pty
import re
import subprocess
import termios
import textwrap
import threading

from tests.integration.cli.fork_server import run_forked
from tests.support.stack import HEADRACE, environment
from tests.support.waiting import eventually


class Headrace(contextlib.ExitStack):
    def __init__(self, folder, **settings):
        super().__init__()
        self.folder = folder
        self.settings = {"data": folder / "no-stack", **settings}

    def __call__(self, *words, status=0, stdin="", cwd=".", env=None, **settings):
        """With `env` it is a new process, since Python reads some variables only as it starts."""
        command, given = [HEADRACE, *words], environment(**self.settings | settings) | (env or {})
        place = {"cwd": self.folder / cwd, "env": given}
        if env:
            done = subprocess.run(command, input=stdin.encode(), capture_output=True, **place)
        else:
            done = run_forked(command, stdin.encode(), **place)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stdout + done.stderr
        assert "headrace_cli" not in done.stderr or env, done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def refusal(self, *words, status=2, **options):
        """The one line that it ends with."""
        done = self(*words, status=status, **options)
        assert done.stdout == ""
        (line,) = done.stderr.splitlines()
        return line

    def write(self, name, *definitions):
        """Takes one text, or definitions as dicts."""
        file, first = self.folder / name, definitions[0]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            textwrap.dedent(first) if isinstance(first, str) else json.dumps(definitions)
        )
        return file

    def start(self, *words, terminal=False, **settings):
        env = environment(**self.settings | settings) | {"TERM": "xterm"}
        env.pop("COLUMNS", None)
        return self.enter_context(Started([HEADRACE, *words], self.folder, env, terminal))


class Started:
    """Both of its streams are in `output`. A terminal has 80 columns."""

    def __init__(self, command, folder, env, terminal):
        self.ours, theirs = pty.openpty() if terminal else os.pipe()
        if terminal:
            termios.tcsetwinsize(theirs, (24, 80))
        streams = {"stdin": theirs if terminal else subprocess.DEVNULL, "stdout": theirs}
        self.process = subprocess.Popen(
            command, cwd=folder, env=env, stderr=theirs, start_new_session=True, **streams
        )
        os.close(theirs)
        self._data = bytearray()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.finish()
        os.close(self.ours)

    def _read(self):
        with contextlib.suppress(OSError):  # how a terminal says that it is closed
            while data := os.read(self.ours, 65_536):
                self._data += data

    @property
    def raw(self):
        return self._data.decode(errors="replace")

    @property
    def output(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", self.raw)

    def wait_for(self, text):
        eventually(lambda: text in self.output or not self._reader.is_alive())
        assert text in self.output

    def type(self, line):
        os.write(self.ours, f"{line}\n".encode())

    def finish(self):
        status = self.process.wait(100)
        self._reader.join()
        return status
