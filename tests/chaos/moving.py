"""The jobs of a campaign that move files, whole schemas and Postgres's log."""

import asyncio
import contextlib
import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg

from tests.chaos import workload
from tests.chaos.moving_checker import Moved
from tests.chaos.warehouse import AGAIN, BATCH, ROWS
from tests.support.api import ok, workflow
from tests.support.changing_source import BALANCE, ChangingSource
from tests.support.databases import Database, sync_job
from tests.support.places import folder_in

# A place for files, and the database that they are loaded into.
ENDS = (("uploaded", "postgres"), ("s3", "mariadb"), ("sftp", "sqlite"))
FOLLOWERS = ("postgres", "mariadb")
COPIED = ("a", "b", "c")
SECONDS_A_FILE, SECONDS_A_CHANGE, SECONDS_A_READ = 5, 0.3, 0.3
LOAD_EVERY = 10 * workload.FIRE_EVERY


class Moving:
    """As in the warehouse, a workflow's table or folder has its name."""

    def __init__(self, fixtures, cleanup, warehouse, terms):
        self.api, self.databases = fixtures.getfixturevalue("api"), warehouse.databases
        self.seed, self.ends = terms.seed, ENDS[: terms.places]
        self.folders = {place: folder_in(place, fixtures, self.api) for place, _ in self.ends}
        self.workflows, self.mix, self.moved = [], {}, Moved()
        self.inboxes, self.exports, self.replicas = {}, {}, {}
        if self.ends:
            self.shop = ChangingSource(Database(fixtures, "postgres", "shop").url, self.seed)
            cleanup.callback(self.shop.close)
            rows = f"select generate_series(1, {ROWS}) n"
            Database(fixtures, "postgres", "schema")(
                *(f"create table {t} as {rows}" for t in COPIED)
            )

    def start(self, first_fire):
        for place, kind in self.ends:
            self._add_loads(self.folders[place], kind, first_fire)
            self._add_exports(self.folders[place])
            if kind in FOLLOWERS:
                self._add_replica(kind)
        if self.ends:
            target = {"connection": "postgres", "schema": "copy_${key}", "create": True}
            job = sync_job({"connection": "schema", "tables": ["*"]}, target, mode="append")
            self._add("tables", job | {"retry": AGAIN}, {"type": "identifier"})
            self.mix["tables"] = 1
            self.api.apply(*self.workflows)
        for name in self.replicas:
            ok(self.api.post(f"workflows/{name}/start"))

    def _add(self, name, job, key=None, **keys):
        self.workflows.append(workflow(job, name=name, params={"key": key or {}}, **keys))

    def _add_loads(self, folder, kind, first_fire):
        for start in ("triggered_retried", "scheduled"):
            name, database = f"once_{start}_{folder.kind}", self.databases[kind]
            database(f"create table {name} (run varchar(20), n integer)")
            if folder.kind == "sftp":
                folder.put(f"{name}/.keep", "")  # a missing folder fails a load
            pattern = folder.path(f"{name}/*.csv")
            job = sync_job({"file": pattern, "once": True}, database.at(name))
            if start == "scheduled":
                schedules = [workload.schedule(first_fire, LOAD_EVERY)]
                self._add(name, job, workload.PLAN_TIME, schedules=schedules, max_active_runs=2)
            else:
                params = {"key": "#{Event.data.name}"}
                trigger = {"file": pattern, "poll_interval": "2s", "params": params}
                self._add(name, job | {"retry": AGAIN}, events=[trigger])
            self.inboxes[name], self.moved.arrived[name] = (folder, database), []

    def _add_exports(self, folder):
        for how in ("append", "append_retried", "overwrite_retried"):
            name = f"{how}_{folder.kind}"
            target = {"file": folder.path(f"{name}/"), "format": "jsonl", "file_rows": ROWS // 3}
            job = sync_job({"connection": "source", "sql": BATCH}, target, mode=how.split("_")[0])
            self._add(name, job | ({"retry": AGAIN} if "retried" in how else {}))
            self.exports[name], self.mix[name] = folder, 1

    def _add_replica(self, kind):
        source, name = {"connection": "shop", "tables": ["public.*"]}, f"replica_{kind}"
        job = sync_job(source, self.databases[kind].at(create=True), mode="replicate", retry=AGAIN)
        self._add(name, job, "always", mode="continuous")
        self.replicas[name], self.moved.balances[name] = self.databases[kind], []

    @property
    def scheduled(self):
        return [name for name in self.inboxes if "scheduled" in name]

    @property
    def triggered(self):
        """The workflow and key of each run that a file is owed."""
        names = self.inboxes.keys() - self.scheduled
        return {(name, file) for name in names for file in self.moved.arrived[name]}

    async def go_on(self, enough, is_crowded):
        """Each has a thread of its own, since a frozen server holds it up."""
        ended, loop = threading.Event(), asyncio.get_running_loop()
        duties = [(self._deliver, name, is_crowded) for name in self.inboxes]
        duties += [(self._read, name) for name in self.replicas]
        duties += [(self._change,)] if self.replicas else []
        with ThreadPoolExecutor(len(duties) + 1) as threads:
            running = [loop.run_in_executor(threads, *duty, ended) for duty in duties]
            try:
                await enough.wait()
            finally:
                ended.set()
            await asyncio.gather(*running)

    def _deliver(self, name, is_crowded, ended):
        dice, (folder, _) = random.Random(f"{name} {self.seed}"), self.inboxes[name]
        for number in itertools.count():
            if ended.wait(SECONDS_A_FILE * (0.5 + dice.random())):
                return
            if is_crowded() and dice.random() < 0.9:
                continue
            file = f"f{number}.csv"
            data = "run,n\n" + "".join(f"{file},{n}\n" for n in range(1, ROWS + 1))
            while not put(folder, f"{name}/{file}", data):
                time.sleep(0.3)
            self.moved.arrived[name].append(file)

    def _change(self, ended):
        while not ended.wait(SECONDS_A_CHANGE):
            with contextlib.suppress(psycopg.OperationalError):
                self._reconnect()
                self.shop.step(ddl=0.05)

    def _reconnect(self):
        try:
            self.shop.session.execute("select")
        except psycopg.OperationalError:
            session = psycopg.connect(self.shop.url, autocommit=True, prepare_threshold=None)
            self.shop.session = session

    def _read(self, name, ended):
        replica = self.replicas[name]
        while not ended.wait(SECONDS_A_READ):
            with contextlib.suppress(Exception):  # an outage, or no first copy yet
                self.moved.balances[name].append(replica(BALANCE)[0][0])

    def unequal_tables(self):
        for name, replica in self.replicas.items():
            self._reconnect()
            try:
                self.moved.differences[name] = self.shop.differences(replica)
            except Exception as error:  # a table or a column has yet to arrive
                self.moved.differences[name] = {"a table": error}
        return sum(map(len, self.moved.differences.values()))

    def temporaries(self):
        self.moved.temporaries = []
        for folder in self.folders.values():
            self.moved.temporaries += [name for name in folder.names() if ".headrace-" in name]
            if folder.kind == "s3":
                begun = folder.server.client.list_multipart_uploads(Bucket=folder.bucket)
                self.moved.temporaries += [each["Key"] for each in begun.get("Uploads", [])]
        return len(self.moved.temporaries)

    def exported(self):
        """How often each row is there, by workflow."""
        found = {}
        for name, folder in self.exports.items():
            files = [each for each in folder.names() if each.startswith(f"{name}/part-")]
            rows = [json.loads(line) for file in files for line in folder.get(file).splitlines()]
            found[name] = Counter((row["run"], row["n"]) for row in rows)
        return found

    def outcome(self, runs):
        moved, postgres = self.moved, self.databases["postgres"]
        for name, (_, database) in self.inboxes.items():
            moved.loaded[name] = Counter(database(f"select run, n from {name}"))
        made = set(postgres("select schemaname::text, relname::text from pg_stat_user_tables"))
        for run in runs:
            if run["workflow"] == "tables":
                schema = f"copy_{run['params']['key']}"
                moved.copies[run["params"]["key"]] = {
                    t: postgres(f"select n from {schema}.{t}") if (schema, t) in made else []
                    for t in COPIED
                }
            elif run["workflow"] in self.replicas:
                numbers = range(1, len(run["jobs"][0]["attempts"]) + 1)
                logs = (self.api.logs(run, "j", attempt=number) for number in numbers)
                moved.logs[run["workflow"]] = "\n".join(logs)
        return moved


def put(folder, name, data):
    """Whether it was acknowledged. On SFTP it is renamed into place, as `quiet_for: 0s` asks."""
    if folder.kind == "sftp":
        folder.put(f"{name}.tmp", data)
        return (folder.folder / f"{name}.tmp").rename(folder.folder / name)
    try:
        folder.put(name, data)
    except httpx.TransportError:
        return False
    except AssertionError as refusal:
        if not str(refusal).startswith("503"):
            raise
        return False
    return True
