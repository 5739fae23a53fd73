"""A file target's commit, killed at each of its steps and raced by other loads."""

import asyncio
import contextlib
import itertools
import random
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from headrace.broker.messages import CommitRequest, EarlierCommit
from headrace.definitions.jobs.sync import SyncJob
from headrace.runs.states import Committed
from headrace_executor.errors import JobError
from headrace_executor.loading.file_targets import settlement
from headrace_executor.loading.file_targets.destination import destination_of
from headrace_executor.loading.file_targets.local_files import LocalFile
from headrace_executor.loading.file_targets.target import FileTarget
from headrace_executor.places.errors import AlreadyThere, NoSuchFile, Refused
from headrace_executor.places.place import ListedFile
from headrace_executor.places.server import Server

pytestmark = pytest.mark.anyio

ONE, SET = "s3://lake/out/a.csv", "s3://lake/out/"
FOREIGN = {f"{SET}part-00001.parquet": b"theirs", f"{SET}k=1/notes.txt": b"theirs"}


class Killed(BaseException):
    pass


class Bucket(Server):
    """As on S3, a move is a copy and then a removal. It dies after so many `steps`."""

    def __init__(self, lake, context, steps=10**6):
        super().__init__(context)
        self.lake, self.steps = lake, steps

    async def step(self):
        for _ in range(self.lake.draw.randrange(4)):
            await asyncio.sleep(0)
        self.steps -= 1
        if self.steps < 0:
            raise Killed

    def listed(self, path):
        data = self.lake.files[path]
        return ListedFile(path, len(data), datetime.now(UTC), data.hex())

    async def reach(self):
        return "memory"

    async def find(self, path, *, pin=False):
        await self.step()
        return self.listed(path) if path in self.lake.files else None

    async def read(self, file):
        yield self.lake.files[file.path]

    async def write(self, path, file):
        await self.step()
        self.lake.files[path] = file.read()

    async def move(self, path, to, *, replace):
        await self.step()
        if self.lake.refuses:
            raise Refused("it may not rename")
        if path not in self.lake.files:
            raise NoSuchFile(path)
        if to in self.lake.files and not replace:
            raise AlreadyThere(to)
        self.lake.files[to] = self.lake.files[path]
        await self.remove([path])

    async def remove(self, paths):
        for path in paths:
            await self.step()
            self.lake.files.pop(path, None)

    async def _pages(self, pattern, *, pin):
        await self.step()
        yield list(map(self.listed, self.lake.files))


class Attempt:
    """Its files hold its name and a number. `proof` is what the supervisor has on record."""

    def __init__(self, lake, name, path, count, mode, earlier=(), **keys):
        self.lake, self.name, self.proof = lake, name, None
        self.contents = [f"{name}{number}".encode() for number in range(count)]
        ends = {"source": {"job": "x"}, "target": {"file": path, **keys}}
        self.job = SyncJob.model_validate({"name": "j", "type": "sync", "mode": mode} | ends)
        times = dict.fromkeys(("started_at", "ended_at"), datetime.now(UTC))
        self.earlier = [EarlierCommit(name=each, committed="yes", **times) for each in earlier]

    def context(self, **work):
        log = SimpleNamespace(say=str)
        return SimpleNamespace(
            work=SimpleNamespace(earlier_commits=self.earlier, job={"type": "sync"}, **work),
            commits=SimpleNamespace(ask=self.ask, note=str),
            renderer=SimpleNamespace(render=lambda text, *_: text),
            job=lambda _: self.job,
            hide_rendered=str,
            run_log=log,
            submit_log=log,
        )

    async def ask(self, _, proof):
        await self.place.step()
        self.proof = proof
        await self.place.step()

    async def run(self, steps=10**6):
        """Whether it came to its end."""
        context, files = self.context(name=self.name, supersedes=[]), []
        for content in self.contents:
            files.append(LocalFile("", self.lake.disk / content.decode()))
            files[-1].path.write_bytes(content)
        self.place = Bucket(self.lake, context, steps)
        destination, local = destination_of(context, self.job.target), SimpleNamespace(files=files)
        target = FileTarget(context, self.job, destination, self.place, local)
        with contextlib.suppress(Killed):
            try:
                await target.begin()
                await target.finish(len(files), None)
                commit = await target.prepare_commit()
                await self.ask(commit.connection, commit.proof)
                await commit.carry_out()
            finally:
                await target.discard_undecided()
            return True
        return False

    async def settle(self, steps=10**6):
        if self.proof is None:
            return Committed.NO
        commit = CommitRequest(attempt=1, connection="", proof=self.proof)
        context = self.context(name="settle", supersedes=[self.name], commit=commit)
        context.place = Bucket(self.lake, context, steps)
        with contextlib.suppress(Killed):
            return (await settlement.settle(context)).committed
        return None


class Lake:
    def __init__(self, disk, seed=0):
        self.disk, self.draw = disk, random.Random(seed)
        self.files, self.refuses = dict(FOREIGN), False

    def contents(self):
        """Of all that the loads have left, hidden or not."""
        assert FOREIGN.items() <= self.files.items()
        return sorted(data for path, data in self.files.items() if path not in FOREIGN)


@pytest.fixture(autouse=True)
def place_of_the_context(monkeypatch):
    monkeypatch.setattr(settlement, "open_place", lambda it, _: contextlib.nullcontext(it.place))


@pytest.mark.parametrize(
    ("path", "counts", "mode", "is_rerun"),
    [
        (ONE, (0, 1), "append", False),
        (ONE, (1, 1), "append", True),
        (ONE, (1, 1), "overwrite", False),
        (SET, (1, 2), "append", False),
        (SET, (3, 2), "append", True),
        (SET, (3, 2), "overwrite", False),
    ],
)
async def test_a_commit_that_is_killed_anywhere_is_settled_whole_or_not_at_all(
    tmp_path, path, counts, mode, is_rerun
):
    answers = set()
    for steps in itertools.count():
        lake = Lake(tmp_path, steps)
        old = Attempt(lake, "old", path, counts[0], mode)
        assert not counts[0] or await old.run()
        new = Attempt(lake, "new", path, counts[1], mode, ["old"] * is_rerun)
        if has_ended := await new.run(steps):
            answer = Committed.YES
        else:
            await new.settle(lake.draw.randrange(12))  # whose executor may be lost too
            answers.add(answer := await new.settle())
        kept = [] if is_rerun or mode == "overwrite" else old.contents
        expected = {Committed.YES: new.contents + kept, Committed.NO: old.contents}
        assert lake.contents() == expected[answer]
        if has_ended:
            break
    assert answers == {Committed.YES, Committed.NO}


async def test_loads_at_once_leave_what_they_would_have_left_one_after_the_other(tmp_path):
    for seed in range(30):
        lake = Lake(tmp_path, seed)
        modes = lake.draw.choices(["append", "overwrite"], k=3)
        loads = [Attempt(lake, name, SET, 3, mode) for name, mode in zip("abc", modes, strict=True)]
        ended = await asyncio.gather(*(each.run(lake.draw.randrange(10, 40)) for each in loads))
        done = [
            each
            for each, has_ended in zip(loads, ended, strict=True)
            if has_ended or await each.settle() is Committed.YES
        ]
        serial = []
        for order in itertools.permutations(done):
            serial.append([])
            for each in order:
                serial[-1] = sorted(each.contents + serial[-1] * (not each.job.deletes))
        assert lake.contents() in serial, seed


async def test_of_two_appends_to_one_file_only_one_succeeds(tmp_path):
    lake = Lake(tmp_path)
    loads = [Attempt(lake, name, ONE, 1, "append") for name in "ab"]
    ends = await asyncio.gather(*(each.run() for each in loads), return_exceptions=True)
    winner = ends.index(True)
    assert "exists already" in str(ends[1 - winner])
    assert lake.contents() == loads[winner].contents


async def test_a_refused_first_step_takes_the_decision_back(tmp_path):
    lake = Lake(tmp_path)
    lake.refuses, load = True, Attempt(lake, "a", SET, 2, "overwrite")
    with pytest.raises(JobError, match="may not rename"):
        await load.run()
    assert (lake.contents(), await load.settle()) == ([], Committed.NO)


async def test_a_folder_is_not_overwritten_beside_its_files_of_another_format(tmp_path):
    lake = Lake(tmp_path)
    assert await Attempt(lake, "old", f"{SET}part.csv", 1, "overwrite", file_rows=1).run()
    with pytest.raises(JobError, match="written with another `format`"):
        await Attempt(lake, "new", SET, 1, "overwrite").run()
    assert lake.contents() == [b"old0"]


async def decided(lake, path, count):
    for steps in itertools.count():
        load = Attempt(lake, "lost", path, count, "overwrite")
        await load.run(steps)
        if "decision" in (load.proof or {}):
            break
    return load


@pytest.mark.parametrize(("path", "answer"), [(ONE, Committed.NO), (SET, Committed.YES)])
async def test_a_late_settlement_leaves_the_rows_of_a_later_load(tmp_path, path, answer):
    lost = await decided(lake := Lake(tmp_path), path, 1)
    await asyncio.sleep(0.002)  # loads are ordered by the millisecond
    assert await Attempt(lake, "later", path, 1, "overwrite").run()
    assert (await lost.settle(), lake.contents()) == (answer, [b"later0"])


@pytest.mark.parametrize("path", [ONE, SET])
async def test_a_staged_file_that_is_gone_is_no_success_and_replaces_nothing(tmp_path, path):
    lake = Lake(tmp_path)
    assert await Attempt(lake, "old", path, 1, "overwrite").run()
    lost = await decided(lake, path, 1)
    lake.files = {name: data for name, data in lake.files.items() if data != b"lost0"}
    assert (await lost.settle(), lake.contents()) == (Committed.MAYBE, [b"old0"])
