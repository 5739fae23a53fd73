import pytest

from tests.support.api import error_of, ok, workflow
from tests.support.waiting import eventually

DROP_SLOTS = """
    select case when active then pg_terminate_backend(active_pid)::text
        else pg_drop_replication_slot(slot_name)::text end
    from pg_replication_slots where database = current_database()
"""


class Replica:
    """A job that replicates all of the source's schema `public`, unless it is given a `table`."""

    def __init__(self, api, source, target, table=None, follows=False, create=True, **keys):
        self.api, self.source, self.target = api, source, target
        ends = {
            "source": source.at(table) if table else source.at(tables=["public.*"]),
            "target": target.at(table, create=create),
        }
        job = {"name": "j", "type": "sync", "mode": "replicate"} | ends | keys
        api.apply(workflow(job, **{"mode": "continuous"} if follows else {}))

    def run(self):
        """Gives the count of rows."""
        run = self._run()
        assert run["state"] == "succeeded", f"{error_of(run, 'j')}\n{self.log}"
        return run["jobs"][0]["output"]

    def follow(self):
        """Starts it, and gives its run once it has caught up."""
        ok(self.api.post("workflows/w/start"))
        [run] = ok(self.api.get("runs", params={"workflow": "w"}))["items"]
        self.api.job_when(run, "j", "running")
        eventually(lambda: "following the log" in self.api.logs(run, "j"))
        return run

    def error(self):
        run = self._run()
        assert run["state"] == "failed", self.log
        return error_of(run, "j")

    @property
    def copied(self):
        """The tables that the last run has copied, each with its reason."""
        lines = [line.partition("Copying public.")[2] for line in self.log.splitlines()]
        return {line.split()[0]: line.partition(", since ")[2] for line in lines if line}

    @property
    def slot(self):
        [(name,)] = self.source("select pubname from pg_publication")
        return name

    def is_equal(self, *tables, columns="*"):
        for table in tables:
            question = f"select t::text from (select {columns} from {table}) t order by 1"
            assert self.target(question) == self.source(question), f"{table}\n{self.log}"
        return True

    def _run(self):
        run = self.api.run()
        self.log = self.api.logs(run, "j")
        return run


@pytest.fixture
def source(database):
    made = database("postgres")
    yield made
    eventually(lambda: not made(DROP_SLOTS))


@pytest.fixture
def target(database):
    return database("postgres")


@pytest.fixture
def replica(api, source, request):
    def make(target=None, **keys):
        return Replica(api, source, target or request.getfixturevalue("target"), **keys)

    return make
