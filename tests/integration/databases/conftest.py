import pytest

from tests.support.debian import root_with

JAR = "usr/share/java/postgresql.jar"


class Database:
    """The workspace's connection `db`, and jobs on it."""

    def __init__(self, api, url, **keys):
        self.api = api
        self.url = url
        api.apply({"kind": "Connection", "name": "db", "url": url, **keys})

    def job(self, kind, text, **keys):
        code = {"prql" if kind == "prql" else "sql": text}
        return {"name": "j", "type": kind, "connection": "db", **code, **keys}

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
def duckdb(connect, scratch):
    return connect(f"duckdb://{scratch}/a.duckdb")


@pytest.fixture
def sqlite(connect, scratch):
    return connect(f"sqlite://{scratch}/a.db")


@pytest.fixture
def db(request):
    """The database that the test's parameter names."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def jar(api):
    """The name of Postgres's JDBC driver, uploaded."""
    content = (root_with(JAR, "libpostgresql-jdbc-java") / JAR).read_bytes()
    assert api.put("files/postgresql.jar", content=content).is_success
    return "postgresql.jar"
