"""A real MariaDB of the tests' own, on a loopback port, with TLS on offer."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import unquote, urlsplit

import asyncmy

from headrace_stack.debian_packages import environment
from headrace_stack.ports import HOST, Ports
from tests.support.certificates import write_certificate
from tests.support.debian import root_with
from tests.support.waiting import eventually

PASSWORD = "maria-0f-the-tests"
# Those of a server that is thrown away afterwards.
SETTINGS = (
    "--no-defaults",
    "--innodb-flush-log-at-trx-commit=0",
    "--character-set-server=utf8mb4",
    "--skip-name-resolve",
    *(["--user=root"] if os.geteuid() == 0 else []),
)
# A test's own tables need no key. MariaDB skips the comment.
ANY_TABLE = "set autocommit = 1 /*!80013 , sql_require_primary_key = off */"


class MariaDB:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-mariadb-"))
        self.folder.chmod(0o755)
        self._ports = Ports({})
        self.port = self._ports.choose("mariadb")
        self.url = f"mysql://tester:{PASSWORD}@{HOST}:{self.port}"
        self.certificate, key = write_certificate(self.folder)
        (self.folder / "init.sql").write_text(
            f"create user tester@'%' identified by '{PASSWORD}';\n"
            "grant all on *.* to tester@'%' with grant option;\n"
        )
        serving = [
            *(f"--bind-address={HOST}", f"--port={self.port}", f"--socket={self.folder}/socket"),
            *(f"--ssl-cert={self.certificate}", f"--ssl-key={key}"),
            f"--init-file={self.folder}/init.sql",
        ]
        with (self.folder / "log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command, env = self.install(self.folder / "data", streams)
            self.process = subprocess.Popen([*command, *serving], env=env, **streams)
        eventually(lambda: self.process.poll() is not None or "ready for conn" in self._log(), 600)
        assert self.process.poll() is None, self._log()
        return self

    def install(self, data, streams):
        """Fills the data folder. Gives the server's command and environment."""
        root = root_with("usr/sbin/mariadbd", "mariadb-server")
        env = environment(root) | {"TMPDIR": str(self.folder)}
        common = [*SETTINGS, f"--basedir={root / 'usr'}", f"--datadir={data}"]
        common.append("--innodb-log-file-size=16M")
        install = [root / "usr/bin/mariadb-install-db", *common, "--skip-test-db"]
        assert subprocess.run(install, env=env, **streams).returncode == 0, self._log()
        return [root / "usr/sbin/mariadbd", *common], env

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._ports.close()
        shutil.rmtree(self.folder)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        ask(self.url, f"create database {name}")
        return f"{self.url}/{name}"

    def _log(self):
        return (self.folder / "log").read_text(errors="replace")


def ask(url, statement, *values):
    """The rows of a statement, or None. `%s` stands for each value."""

    async def asking():
        parts = urlsplit(url)
        link = await asyncmy.connect(
            host=parts.hostname,
            port=parts.port,
            user=parts.username,
            password=unquote(parts.password),
            database=parts.path[1:] or None,
            autocommit=True,
            allow_public_key_retrieval=True,
            init_command=ANY_TABLE,
        )
        try:
            async with link.cursor() as cursor:
                await cursor.execute(statement, values or None)
                return list(await cursor.fetchall()) if cursor.description else None
        finally:
            await link.ensure_closed()

    return asyncio.run(asking())
