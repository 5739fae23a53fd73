import io
import shutil
import zipfile
from urllib.parse import quote

import pytest

from tests.support.debian import java_home, root_with


class Database:
    """The workspace's connection `db`, and jobs on it."""

    def __init__(self, api, url, pool="default", **keys):
        self.pool = pool
        self.api = api
        self.url = url
        api.apply({"kind": "Connection", "name": "db", "url": url, **keys})

    def job(self, kind, text, **keys):
        code = {"prql" if kind == "prql" else "sql": text}
        return {"name": "j", "type": kind, "connection": "db", "pool": self.pool, **code, **keys}

    def do(self, kind, text, params=None, **keys):
        """The job, with its `error`, its `log` and its `run`."""
        run = self.api.run_jobs(self.job(kind, text, **keys), params=params or {})
        [job] = run["jobs"]
        error, log = job["attempts"][-1]["error"], self.api.logs(run, "j")
        return job | {"error": error, "log": log, "run": run}

    def table(self, text, kind="query", **keys):
        done = self.do(kind, text, **keys)
        assert done["state"] == "succeeded", done["error"]
        return self.api.result(done["run"], "j") | {"log": done["log"]}

    def rows(self, text, **keys):
        return self.table(text, **keys)["rows"]

    def error(self, text, kind="sql", **keys):
        done = self.do(kind, text, **keys)
        assert done["state"] == "failed"
        return done["error"]


@pytest.fixture
def connect(api):
    return lambda url, **keys: Database(api, url, **keys)


@pytest.fixture
def postgres(connect, stack):
    return connect(stack.new_database())


@pytest.fixture
def mysql(connect, mariadb):
    return connect(mariadb.new_database())


@pytest.fixture
def mysql_8(connect, mysql_server):
    return connect(mysql_server.new_database())


@pytest.fixture
def duckdb(connect, scratch):
    return connect(f"duckdb://{scratch}/a.duckdb")


@pytest.fixture
def sqlite(connect, scratch):
    return connect(f"sqlite://{scratch}/a.db")


@pytest.fixture
def db(request):
    """The database that the test's parameter names."""
    return request.getfixturevalue(request.param)


def merged(jar, extra):
    with zipfile.ZipFile(both := io.BytesIO(jar), "a") as whole:
        added = zipfile.ZipFile(io.BytesIO(extra))
        for name in set(added.namelist()) - set(whole.namelist()):
            whole.writestr(name, added.read(name))
    return both.getvalue()


@pytest.fixture
def with_jar(stack, api, connect, monkeypatch):
    """Connects through the driver in one of Debian's packages, on an executor that has Java."""

    def connecting(url, name="postgresql", package="libpostgresql-jdbc-java", extra=b"", **keys):
        """`extra` is a jar of more classes."""
        path = f"usr/share/java/{name}.jar"
        content = (root_with(path, package) / path).read_bytes()
        content = merged(content, extra) if extra else content
        driver = f"Zoë's drivers/{name} (1), 50% #2:a!.jar"  # Java reads paths as URLs and lists
        assert api.put(f"files/{quote(driver)}", content=content).is_success
        return connect(url, driver=driver, pool=pool, **keys)

    pool = "default" if shutil.which("java") else api.workspace
    if pool == "default":
        yield connecting
    else:
        monkeypatch.setenv("JAVA_HOME", str(java_home()))
        with stack.serve("executor", "--pool", pool):
            yield connecting
