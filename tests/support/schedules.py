"""Schedules that fire while a test runs."""

from datetime import UTC, datetime, timedelta

from tests.support.api import ok


def wall(time):
    return time.strftime("%Y-%m-%dT%H:%M:%S")


def soon(seconds):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds + 1)


def every_second(**keys):
    """It expires, so that it does not load the stack for the tests that follow."""
    times = {"start": "2020-01-01T00:00", "expires": wall(soon(40)), "repeat": {"every": "1s"}}
    return {"name": "beat", "frequency": "daily", **times, **keys}


def ticks(api, name="w"):
    """Oldest first."""
    return ok(api.get(f"workflows/{name}/ticks?limit=1000"))["items"][::-1]


def made_runs(api):
    """A stop can overtake the last fire, which then has a tick and no run."""
    return [tick for tick in ticks(api) if tick["run"]]


def plan_times(items):
    return [datetime.fromisoformat(each["plan_time"]) for each in items]


def is_unbroken(times):
    return times == [times[0] + timedelta(seconds=n) for n in range(len(times))]


def why(api, name="w", **params):
    return "\n".join(ok(api.get(f"workflows/{name}/why", params=params))["reasons"])
