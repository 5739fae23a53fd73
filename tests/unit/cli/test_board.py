from headrace_cli.runs.status import time_of


def test_the_time_of_items_leaves_out_the_night_before_one_was_rerun():
    spans = [(0, "01T10:00", "01T10:02"), (1, "01T10:00", "01T10:09"), (2, "01T10:01", "01T10:03")]
    attempts = [
        {"item": item, "started_at": f"2027-01-{start}Z", "ended_at": f"2027-01-{end}Z"}
        for item, start, end in (*spans, (1, "02T08:00", "02T08:01"))
    ]
    assert time_of({"state": "succeeded", "attempts": attempts}) == "4m00s"
