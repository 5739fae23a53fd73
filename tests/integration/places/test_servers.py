"""S3 and SFTP behind the interface of places, on real servers and with no stack."""

import asyncio
import hashlib
import os
import random
import tempfile
import time
import uuid
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from headrace.definitions.file_patterns import FilePattern
from headrace.definitions.kinds.connection import Connection
from headrace_executor.errors import JobError
from headrace_executor.places import s3, sftp
from headrace_executor.places.errors import (
    AlreadyThere,
    FileChanged,
    NoSuchFile,
    NoSuchFolder,
    Refused,
)
from tests.support.places import S3Folder, SftpFolder

pytestmark = pytest.mark.anyio

ODD = ["a b+c.csv", "#1 100%.csv", "%41%2F.csv", "données 数据.csv", "x?[1]&=.csv"]
BIG = random.Random(1).randbytes(2 * sftp.CHUNK + 5)


@pytest.fixture
def on_s3(s3_server):
    return S3Folder(s3_server, uuid.uuid4().hex)


@pytest.fixture
def on_sftp(sftp_server):
    return SftpFolder(sftp_server, uuid.uuid4().hex)


@pytest.fixture(params=["on_s3", "on_sftp"])
def folder(request):
    return request.getfixturevalue(request.param)


def opened(folder, said=None, **keys):
    context = SimpleNamespace(submit_log=SimpleNamespace(say=([] if said is None else said).append))
    kind = s3.Bucket if folder.kind == "s3" else sftp.SftpServer
    return aclosing(kind(context, Connection(**folder.connection(**keys)), ""))


async def names(place, folder, pattern):
    found = await place.files(FilePattern(folder.path(pattern)))
    return [file.path.removeprefix(folder.root) for file in found]


async def content(place, file):
    with tempfile.TemporaryFile() as into:
        await place.fetch(file, into)
        into.seek(0)
        return into.read()


async def stage(staging, path, data):
    with tempfile.TemporaryFile() as file:
        file.write(data)
        await staging.put(path, file)


async def test_files_are_listed_without_markers_and_read_whatever_their_names(folder):
    markers = ["_SUCCESS", ".a.csv", "b.csv.filepart", "_temporary/0/c.csv"]
    for name in [*ODD, *markers, "day=1/d.csv"]:
        folder.put(f"in/{name}", name.encode())
    folder.put("in/empty.csv", b"")
    folder.put("inner/e.csv", b"e")
    for marker in ("in/", "in/day=1/", "in/none.csv/") if folder.kind == "s3" else ():
        folder.put(marker, b"")
    async with opened(folder, said := []) as place:
        top = sorted(f"in/{name}" for name in [*ODD, "empty.csv"])
        assert await names(place, folder, "in/*.csv") == top
        assert await names(place, folder, "in/") == sorted([*top, "in/day=1/d.csv"])
        assert "_SUCCESS" in said[-1]
        assert await names(place, folder, "*/day=*/d.csv") == ["in/day=1/d.csv"]
        assert await names(place, folder, "in/donn*") == ["in/données 数据.csv"]
        assert await names(place, folder, "in/day=1") == []
        for name in ODD:
            [file] = await place.files(FilePattern(folder.path(f"in/{name}")))
            assert await content(place, file) == name.encode()
        assert await content(place, await place.find(folder.path("in/empty.csv"))) == b""


async def test_only_the_listed_version_is_read(folder):
    folder.put("a", BIG)
    async with opened(folder) as place:
        [file] = await place.files(FilePattern(folder.path("*")))
        assert await content(place, file) == BIG
        assert place.checksums == {file: hashlib.sha256(BIG).hexdigest()}
        folder.put("a", b"other")
        with pytest.raises(FileChanged, match="changed"):
            await content(place, file)
        folder.remove("a")
        with pytest.raises(FileChanged, match="was deleted"):
            await content(place, file)


async def test_staged_files_are_hidden_until_another_executor_publishes_them(folder):
    files = {"out/a.csv": BIG * 2, "out/k=x%2Fé/_b/c.csv": b"c", "out/empty": b""}
    folder.put("out/a.csv", b"old")
    folder.put("out/old.csv", b"old")
    async with opened(folder) as place:
        for name, data in files.items():
            await stage(place.staging(folder.path("out/"), "one"), folder.path(name), data)
        await stage(place.staging(folder.path("out/"), "two"), folder.path("out/x/y"), b"y")
        assert await names(place, folder, "") == ["out/a.csv", "out/old.csv"]
    async with opened(folder) as place:
        staging = place.staging(folder.path("out/"), "one")
        first, *rest = await staging.paths()
        assert [first, *rest] == sorted(map(folder.path, files))
        with pytest.raises(AlreadyThere):
            await staging.publish([first], replace=False)
        await staging.publish(rest, replace=False)
        await staging.publish([first], remove=[folder.path("out/old.csv"), folder.path("none")])
        with pytest.raises(NoSuchFile):
            await staging.publish([first])
        await place.staging(folder.path("out/"), "two").discard()
    assert folder.read_all() == files
    assert folder.kind == "s3" or not list(folder.folder.glob("out/.*"))


async def test_a_file_too_large_for_one_copy_is_published_in_parts(on_s3, monkeypatch):
    monkeypatch.setattr(s3, "LARGEST_COPY", 1)
    async with opened(on_s3) as place:
        await stage(staging := place.staging(on_s3.root, "one"), on_s3.path("a"), BIG)
        await staging.publish([on_s3.path("a")])
    assert on_s3.read_all() == {"a": BIG}


async def test_a_listing_on_s3_skips_the_keys_that_cannot_match(on_s3, monkeypatch):
    monkeypatch.setattr(s3, "PAGE", 2)
    wanted = ["in/b1", "in/b2", "in/b3", "in/bar0", "in/bz"]
    for name in [*wanted, "in/a", "in/c", "in/d", "in/e", *(f"in/bar/{n}" for n in "123😀")]:
        on_s3.put(name, b"x")
    async with opened(on_s3) as place:
        assert await names(place, on_s3, "in/b*") == wanted
        assert await names(place, on_s3, "in/bar*") == ["in/bar0"]
        assert "start-after=in" in on_s3.server.requests[-1]["QUERY_STRING"]


async def test_a_missing_bucket_is_not_taken_for_no_files(on_s3):
    async with opened(on_s3, url="s3://no-such-bucket") as place:
        for name in ("in/*", "in/a.csv"):
            with pytest.raises(Refused, match="NoSuchBucket"):
                await place.files(FilePattern(f"s3://no-such-bucket/{name}"))


async def test_a_missing_or_forbidden_folder_is_not_taken_for_no_files(on_sftp):
    on_sftp.put("in/closed/a", b"a")
    async with opened(on_sftp) as place:
        for pattern in ("none/*", "none/a.csv"):
            with pytest.raises(NoSuchFolder, match="/none/"):
                await names(place, on_sftp, pattern)
        for mode in (0o000, 0o400):
            (on_sftp.folder / "in/closed").chmod(mode)
            with pytest.raises(Refused, match=r"cannot list .*closed/.*Permission denied"):
                await names(place, on_sftp, "in/")
    (on_sftp.folder / "in/closed").chmod(0o700)


async def test_links_are_followed_except_to_folders_under_two_stars(on_sftp):
    on_sftp.put("in/day=1/a", b"a")
    for name, to in {"latest": "day=1", "b": "day=1/a", "dangling": "none"}.items():
        (on_sftp.folder / "in" / name).symlink_to(to)
    async with opened(on_sftp) as place:
        assert await names(place, on_sftp, "in/") == ["in/b", "in/day=1/a"]
        assert await names(place, on_sftp, "in/l*/*") == ["in/latest/a"]
        on_sftp.put("in/caf\udce9.txt", b"")
        assert await names(place, on_sftp, "in/*.csv") == []
        with pytest.raises(JobError, match="is not UTF-8"):
            await names(place, on_sftp, "in/*.txt")


@pytest.mark.parametrize("size", [10, len(BIG) + 1])
async def test_a_file_that_is_cut_or_grows_while_it_is_read_fails_the_read(on_sftp, size):
    on_sftp.put("a", BIG)
    async with opened(on_sftp) as place:
        chunks = place.read(await place.find(on_sftp.path("a")))
        await anext(chunks)
        os.truncate(on_sftp.folder / "a", size)
        with pytest.raises(FileChanged):
            _ = [chunk async for chunk in chunks]


@pytest.mark.parametrize("may_write", [True, False])
async def test_a_file_is_whole_once_it_has_been_quiet(on_sftp, monkeypatch, may_write):
    pauses, sleep = [], asyncio.sleep

    async def upload_meanwhile(seconds):
        pauses.append(seconds)
        on_sftp.put("keeps its time", b"ab", age=9000)
        await sleep(0)

    for name, age in {"old": 100, "new": 5, "keeps its time": 9000}.items():
        on_sftp.put(name, b"a", age=age)
    on_sftp.folder.chmod(0o700 if may_write else 0o500)
    async with opened(on_sftp, options={}) as place:
        files = await place.files(FilePattern(on_sftp.root))
        with monkeypatch.context() as patched:
            patched.setattr(asyncio, "sleep", upload_meanwhile)
            patched.setattr(time, "time", lambda: 0)  # our own clock plays no part
            found = await place.being_written(files)
    on_sftp.folder.chmod(0o700)
    unfinished = {"keeps its time", "new"} if may_write else {"keeps its time"}
    assert (set(found), pauses) == (set(map(on_sftp.path, unfinished)), [5 if may_write else 60])
    assert len(on_sftp.names()) == 3
