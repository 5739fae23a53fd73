from pathlib import Path

from tests.support.api import job

EXAMPLE = Path(__file__).parents[3] / "examples/sync/sync.yaml"


def test_the_example_copies_what_is_new(api, scratch):
    api.apply(EXAMPLE.read_text().replace("/tmp/", f"{scratch}/"))
    runs = [api.run("sync-orders") for _ in range(2)]
    assert [job(run, "copy")["output"] for run in runs] == [3, 4]
    assert job(runs[1], "total")["output"] == "27.50"
