"""Installs and runs Sling and dlt, each set up for speed, and with no way to the network."""

import os
import platform
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.moving.bench import Way

PACKAGES = (
    f"sling-linux-{'amd64' if platform.machine() == 'x86_64' else 'arm64'}==1.4.11",
    "duckdb-cli",  # Sling reads Parquet with it
    "dlt[postgres,parquet,sql_database,filesystem]==1.31.0",
    *("connectorx", "adbc-driver-postgresql", "duckdb", "pandas"),
)
SLING = {
    "SLING_DISABLE_TELEMETRY": "true",
    "SLING_DIRECT_INSERT": "true",  # with no staging table
    "SLING_PROCESS_BW": "false",  # nor counting bytes
    "SLING_LOADED_AT_COLUMN": "false",
    "DUCKDB_USE_INSTALLED_EXTENSIONS": "true",
    "DUCKDB_USE_TMP_FILE": "true",  # its other way to feed DuckDB downloads an extension
}
DLT = {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DATA_WRITER__BUFFER_MAX_ITEMS": "100000",
    "DATA_WRITER__FILE_MAX_ITEMS": "500000",  # so that several files load at once
    "DATA_WRITER__DISABLE_COMPRESSION": "true",
}


class Peers:
    def __init__(self, installed: Path, folder: Path) -> None:
        self._installed, self._folder = installed.absolute(), folder
        self._python = self._installed / "bin/python"

    def install(self) -> None:
        uv, python = Path(sys.executable).with_name("uv"), self._python
        if not python.exists():
            subprocess.run([uv, "venv", "-q", "-p", sys.executable, self._installed], check=True)
            install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", python]
            subprocess.run([*install, *PACKAGES], check=True)

    def sling(self, *arguments: str, source: str = "", target: str = "", **settings: str) -> Way:
        """`sling run`, with the connections SOURCE and TARGET."""

        def run() -> None:
            [program] = self._installed.glob("lib/*/site-packages/sling_*/bin/sling-*")
            [duckdb] = self._installed.glob("lib/*/site-packages/duckdb_cli/duckdb")
            urls = {"SOURCE": source, "TARGET": target}
            named = {name: f"{url}?sslmode=disable" for name, url in urls.items() if url}
            env = SLING | named | settings | {"DUCKDB_PATH": str(duckdb)}
            self._run([program, "run", *arguments], env)

        return Way(run)

    def dlt(self, source: str, target: str) -> Way:
        """Each is a Postgres URL or a path. See `dlt_pipeline.py`."""
        script = Path(__file__).with_name("dlt_pipeline.py")
        return Way(lambda: self._run([self._python, "-P", script, source, target], DLT))

    def _run(self, command: list[object], settings: dict[str, str]) -> None:
        # Sling has no setting against its look for a newer version. This proxy refuses it.
        with socket.socket() as closed, tempfile.TemporaryDirectory(dir=self._folder) as home:
            closed.bind(("127.0.0.1", 0))
            proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
            proxies = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
            own = dict.fromkeys(("HOME", "TMPDIR", "DLT_DATA_DIR"), home) | {"TZ": "UTC"}
            env = own | dict.fromkeys(proxies, proxy) | settings | {"PATH": os.environ["PATH"]}
            done = subprocess.run(
                command, env=env, cwd=home, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
