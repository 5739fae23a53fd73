import contextlib
import hashlib
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.api import bash, job, ok, workflow
from tests.support.waiting import eventually

MIB = 1024 * 1024


def names(api, **query):
    return [each["name"] for each in ok(api.get("files", params=query))["items"]]


def stored(stack):
    return {path for path in (stack.data / "files").rglob("*") if path.is_file()}


def test_only_other_bytes_make_a_version_and_each_can_be_downloaded(stack, api):
    before = stored(stack)
    answers = [api.put("files/a.csv", content=text) for text in (b"one", b"one", b"", b"one")]
    assert [(each.status_code, each.json()["version"]) for each in answers] == [
        (201, 1),
        (200, 1),
        (201, 2),
        (201, 3),
    ]
    assert len(stored(stack) - before) == 3
    assert [api.get("files/a.csv", params={"version": n}).content for n in (1, 2)] == [b"one", b""]
    assert api.get("files/a.csv", params={"version": 4}).status_code == 404
    page = ok(api.get("file-versions/a.csv", params={"limit": 2}))
    rest = ok(api.get("file-versions/a.csv", params={"cursor": page["next"]}))
    assert [each["version"] for each in page["items"] + rest["items"]] == [3, 2, 1]


def test_uploads_at_the_same_time_each_get_a_number(api):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: ok(api.put("files/a", content=str(n))), range(8))
    assert sorted(each["version"] for each in answers) == list(range(1, 9))


def test_files_are_listed_by_group_and_no_name_is_both(api):
    for name in ("in/b", "in/a", "in.txt", "in0/a", "größe/表.csv"):
        ok(api.put(f"files/{name}", content=name))
    assert names(api, group="in") == ["in/a", "in/b"]
    assert names(api) == ["größe/表.csv", "in.txt", "in/a", "in/b", "in0/a"]
    assert "is a group" in api.put("files/in", content="x").json()["detail"]
    assert "is a file" in api.put("files/in.txt/a", content="x").json()["detail"]


@pytest.mark.parametrize(
    "name",
    ["a/b/c", "a%20", "%2E%2E/a", "a/%2E", "a/", "é" * 128, "a%00", "a%0Db", "a%5Cb", "a\u202eb"],
)
def test_a_bad_name_is_refused(api, name):
    refused = api.put(f"files/{name}", content="x")
    assert (refused.status_code, "name: " in refused.text) == (422, True)


def test_a_browser_would_only_save_a_download(api):
    ok(api.put("files/page.html", content="<b>hi</b>", headers={"Content-Type": "text/html"}))
    headers = api.get("files/page.html").headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"].startswith("attachment;")
    assert headers["x-content-type-options"] == "nosniff"


def test_deleting_frees_the_room_and_numbers_go_on(stack, api):
    before = stored(stack)
    for text in ("one", "two"):
        ok(api.put("files/a", content=text))
    ok(api.delete("files/a"))
    assert (names(api), stored(stack)) == ([], before)
    assert api.get("files/a").status_code == api.delete("files/a").status_code == 404
    assert ok(api.put("files/a", content="two"))["version"] == 3
    assert api.get("files/a", params={"version": 2}).status_code == 404
    ok(api.delete(api.root))
    assert stored(stack) == before


def test_a_large_file_goes_up_and_down_in_flat_memory(stack, api):
    server, digest = psutil.Process(stack.info["pids"]["api"]), hashlib.sha256()
    ok(api.put("files/warm", content=bytes(12 * MIB)))
    before, seen = server.memory_info().rss, []

    def chunks():
        for number in range(200):
            seen.append(server.memory_info().rss)
            yield bytes([number]) * MIB

    uploaded = ok(api.put("files/large", content=chunks()))
    with api.stream("GET", "files/large") as response:
        for chunk in response.iter_bytes(MIB):
            seen.append(server.memory_info().rss)
            digest.update(chunk)
    assert (uploaded["size"], uploaded["sha256"]) == (200 * MIB, digest.hexdigest())
    assert max(seen) - before < 80 * MIB
    ok(api.delete("files/large"))


def begin_upload(api, size):
    connection = socket.create_connection((api.base_url.host, api.base_url.port))
    head = (
        f"PUT {api.base_url.path}files/a HTTP/1.1\r\nHost: test\r\n"
        f"Authorization: Bearer {api.token}\r\nContent-Length: {size}\r\n\r\n"
    )
    connection.sendall(head.encode())
    return connection


def test_an_upload_that_is_cut_short_leaves_nothing(stack, api):
    server, before = psutil.Process(stack.info["pids"]["api"]), stored(stack)

    def is_receiving():
        return any(str(stack.data / "files") in each for each in open_files(server))

    with begin_upload(api, 4 * MIB) as connection:
        connection.sendall(bytes(2 * MIB))
        eventually(is_receiving)
    eventually(lambda: not is_receiving())
    assert (names(api), stored(stack), ok(api.get("events"))["items"]) == ([], before, [])


def open_files(process):
    """psutil leaves out those that have no name."""
    found = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(str(link.readlink()))
    return found


def test_a_file_over_the_limit_is_refused_before_it_is_sent(api):
    with begin_upload(api, 2048 * MIB + 1) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_the_store_is_closed_to_other_users(stack, api):
    ok(api.put("files/a", content="x"))
    assert stat.S_IMODE((stack.data / "files").stat().st_mode) == 0o700


def test_an_upload_starts_a_workflow_that_reads_it(api):
    trigger = {
        "type": "headrace.file.uploaded",
        "if": "#{Event.data['group'] == 'in'}",
        "params": {"file": "#{Event.data['name']}"},
    }
    read = bash("read", 'cat "${file}"', files=["${file}"])
    api.apply(workflow(read, params={"file": {}}, events=[trigger]))
    for name in ("elsewhere", "in/a.txt", "in/a.txt"):
        ok(api.put(f"files/{name}", content="hello"))
    (run,) = map(api.finish, ok(api.get("runs"))["items"])
    assert job(run, "read")["output"] == "hello"
    assert run["event"]["data"] == {"name": "in/a.txt", "group": "in", "version": 1, "size": 5}


def test_a_wait_holds_no_slot_and_an_upload_wakes_it(stack, api):
    wait = {"name": "wait", "type": "wait", "file": "in/${day}.csv"}
    api.apply(workflow(wait, params={"day": "mon"}))
    run = api.start()
    eventually(lambda: "in/mon.csv" in (job(api.read(run), "wait")["reason"] or ""))
    # With its own next look put off, only the upload can end it.
    put_off = "update attempts set due_at = now() + '1 hour' where run_id = %s returning executor"
    assert stack.sql(put_off, run["id"]) == [(None,)]
    ok(api.put("files/in/mon.csv", content="x"))
    assert job(api.finish(run), "wait")["output"] == "in/mon.csv"
    assert api.run()["state"] == "succeeded"
