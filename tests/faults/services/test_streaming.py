import json
import shutil
from pathlib import Path

import psutil
import pytest

from tests.support.api import job, ok
from tests.support.spark import upload
from tests.support.waiting import eventually

EXAMPLE = Path(__file__).parents[3] / "examples/streaming"
PATIENCE = 400


def drivers(stack):
    executor = psutil.Process(stack.info["pids"]["executor-default"])
    return [each for each in executor.children() if "headrace.Launcher" in command_of(each)]


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def kept(folder):
    """The ids in the files that the sink has committed."""
    entries = [
        json.loads(line)
        for batch in (folder / "large/_spark_metadata").glob("[0-9]*")
        for line in batch.read_text().splitlines()[1:]
    ]
    files = {entry["path"].rpartition("/")[2] for entry in entries}
    lines = [line for name in files for line in (folder / "large" / name).read_text().splitlines()]
    return sorted(json.loads(line)["id"] for line in lines)


@pytest.mark.timeout(900)
@pytest.mark.wide
def test_the_stream_keeps_each_order_once_whatever_is_killed(stack, api, scratch):
    def order(number):
        lines = [{"id": number, "amount": 250}, {"id": -number, "amount": 5}]
        (scratch / "next").write_text("\n".join(map(json.dumps, lines)))
        shutil.move(scratch / "next", scratch / f"inbox/{number}.json")
        eventually(lambda: number in kept(scratch), PATIENCE)

    upload(api, "large_orders.py", (EXAMPLE / "large_orders.py").read_text())
    definition = (EXAMPLE / "streaming.yaml").read_text().partition("---\n")[2]
    api.apply(definition + "    retry: {max: 5}\n")  # with no pause
    ok(api.post("workflows/large-orders/start", json={"params": {"folder": str(scratch)}}))
    [run] = ok(api.get("runs"))["items"]
    eventually((scratch / "inbox").exists, PATIENCE)
    order(1)

    [first] = drivers(stack)
    stack.kill("supervisor")
    order(2)
    assert drivers(stack) == [first]

    stack.kill("executor-default")
    order(3)
    [second] = drivers(stack)
    assert not command_of(first)

    second.kill()
    order(4)
    processes = [*drivers(stack), *drivers(stack)[0].children(recursive=True)]

    ok(api.post("workflows/large-orders/stop", json={}))
    attempts = job(api.finish(run), "stream")["attempts"]
    assert [each["failure"] for each in attempts] == ["lost", "error", None]
    assert attempts[1]["error"].startswith("killed by SIGKILL")
    assert attempts[2]["state"] == "cancelled"
    assert not any(map(command_of, processes))
    assert "Traceback" not in api.logs(run, "stream")
    assert kept(scratch) == [1, 2, 3, 4]
