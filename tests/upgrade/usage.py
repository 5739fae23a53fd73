"""What a team has put into Headrace 0.1.0. It may use only what that release has."""

from dataclasses import dataclass

from tests.support.api import bash, ok, query, workflow
from tests.support.people import new_user
from tests.support.schedules import ticks
from tests.support.stack import ask
from tests.support.waiting import eventually

WORKSPACE = "sales"
SECRET = "s3cr3t-value"
TOKEN = "t0ken-in-a-url"
LATER = "later"  # a pool that has no executor until after the upgrade
ORDERS = """
    create table orders (id int primary key, at timestamptz, region text, note text);
    insert into orders
    select n, make_timestamptz(2020, n, 1, 0, 0, 0), (array['eu', 'us'])[n % 2 + 1], 'old'
    from generate_series(1, 6) as n
"""
LOADS = {
    "by_id": {"incremental": {"column": "id"}},
    "by_time": {"incremental": {"column": "at"}},
    "by_item": {
        "incremental": {"column": "id"},
        "for_each": ["eu", "us"],
        "source": {"connection": "warehouse", "table": "orders", "where": "region = '${item}'"},
    },
    "by_param": {
        "incremental": {"column": "at"},
        "source": {"connection": "warehouse", "table": "orders", "where": "region <> '${but}'"},
    },
    "by_hand": {"incremental": {"column": "id"}},
}
ROUTES = """
    workflows/report workflows/report?draft=true workflows/report/versions
    workflows/report/versions/1 workflows/nightly workflows/nightly/ticks workflows/landed/ticks
    workflows/load workflows/load/watermarks scripts scripts/greet/versions connections calendars
    notifiers secrets files file-versions/rates members pools events backfills
"""


@dataclass
class Usage:
    user: str
    token: str
    ended: list[dict]
    unfinished: dict[str, dict]
    answers: dict[str, dict]
    """By route."""
    texts: dict[str, str]


def use(api, warehouse):
    define(api, warehouse)
    ended = [*map(api.finish, run_to_the_end(api))]
    ok(api.put("workflows/load/watermarks/by_hand", json={"value": 5}))
    unfinished = leave_unfinished(api)
    user = new_user(api, "operator")
    ok(api.put("members/robot", json={"role": "viewer", "service": True}))
    token = ok(api.post("tokens", json={"name": "robot", "role": "viewer"}))["token"]
    report = f"runs/{ended[0]['id']}/jobs"
    routes = [*ROUTES.split(), *(f"runs/{run['id']}" for run in ended), f"{report}/count/result"]
    texts = [f"{report}/greet/logs", f"{report}/rates/logs", "files/rates", "files/rates?version=1"]
    eventually(lambda: ticks(api, "clock"))
    return Usage(
        user,
        token,
        ended,
        unfinished,
        {route: ok(api.get(route)) for route in routes},
        {route: api.get(route).raise_for_status().text for route in texts},
    )


def define(api, warehouse):
    ask(warehouse, ORDERS)
    for table in LOADS:
        ask(warehouse, f"create table {table} (like orders including all)")
    api.secret("password", SECRET)
    for rate in (b"1.08", b"1.09"):
        ok(api.put("files/rates", content=rate))
    greet = {"kind": "Script", "name": "greet", "language": "bash"}
    report = workflow(
        query("count", "select count(*), max(at), 1.50 as price from orders"),
        {"name": "greet", "type": "bash", "use": "greet@1"},
        bash("rates", f"test ${{secret.password}} = {SECRET} && cat rates", files=["rates"]),
        name="report",
    )
    nightly = {"frequency": "daily", "start": "2020-01-01T02:00", "calendar": "office"}
    clock = {"frequency": "daily", "start": "2020-01-01T00:00", "repeat": {"every": "1s"}}
    api.apply(
        {"kind": "Workspace", "timezone": "Europe/Berlin"},
        {"kind": "Connection", "name": "warehouse", "url": warehouse},
        {"kind": "Calendar", "name": "office", "holidays": ["2020-01-01"]},
        {"kind": "Notifier", "name": "pager", "url": f"{api.url}/nowhere"},
        greet | {"text": "echo grüß dich"},
        report,
        workflow(*map(load, LOADS), name="load", params={"but": "asia"}),
        workflow(bash("a", "echo why >&2; exit 3"), name="broken"),
        workflow(bash("a"), name="nightly", schedules=[nightly]),
        workflow(bash("a"), name="landed", events=[{"type": "landed"}]),
        workflow(bash("a", pool="nobody"), name="clock", schedules=[clock]),
    )
    api.apply(greet | {"text": "echo hello"}, report | {"description": "the second version"})
    api.apply(report | {"description": "a draft"}, draft=True)
    ok(api.post("workflows/nightly/stop"))
    define_what_is_now_refused(api)


def define_what_is_now_refused(api):
    week = ["mon", "tue", "wed", "thu", "fri"]
    needs = [f"tools @ https://ci:{TOKEN}@packages.test/tools-1-py3-none-any.whl"]
    api.apply(
        {"kind": "Calendar", "name": "israel", "country": "IL", "weekdays": week},
        workflow(bash("a"), name="weekly", schedules=[{"cron": "0 3 * 6 *", "calendar": "israel"}]),
        workflow({"name": "a", "type": "python", "script": "1", "requirements": needs}, name="pip"),
        workflow(bash("a", "echo ${day:-x}"), name="defaults", params={"day": "mon"}),
        workflow(waits_for("pong"), name="ping"),
        workflow(waits_for("ping"), name="pong"),
        *(workflow(starts(f"level{n + 1}"), name=f"level{n}") for n in range(21)),
        workflow(bash("a"), name="level21"),
    )


def waits_for(name):
    return {"name": "a", "type": "wait", "workflow": name}


def starts(name):
    return {"name": "a", "type": "workflow", "workflow": name}


def load(table):
    return {
        "name": table,
        "type": "sync",
        "source": {"connection": "warehouse", "table": "orders"},
        "target": {"connection": "warehouse", "table": table},
        "mode": "upsert",
        "keys": ["id"],
    } | LOADS[table]


def run_to_the_end(api):
    for name in ("report", "load", "broken"):
        api.start(name)
    ok(api.post("events", params={"type": "landed"}, json={"path": "orders.csv"}))
    ok(
        api.post(
            "workflows/nightly/backfills",
            json={"from": "2020-01-01T00:00", "to": "2020-01-03T12:00"},
        )
    )
    names = ("report", "load", "broken", "landed", "nightly")
    return [run for name in names for run in ok(api.get(f"runs?workflow={name}"))["items"]]


def leave_unfinished(api):
    """One run has a queued job, one waits for a file, and one waits behind that one."""
    word = {"word": {"masked": True}}
    check = bash(
        "last", f"test ${{word}} = {SECRET} && echo ${{jobs.first.output}}", after=["held"]
    )
    first, wait = bash("first", "echo before"), {"name": "held", "type": "wait", "file": "go"}
    api.apply(
        workflow(
            first, bash("held", pool=LATER, after=["first"]), check, name="pooled", params=word
        ),
        workflow(
            first, wait | {"after": ["first"]}, check, name="single", params=word, max_active_runs=1
        ),
    )
    names = {"queued": "pooled", "running": "single", "waiting": "single"}
    runs = {state: api.start(name, params={"word": SECRET}) for state, name in names.items()}
    for state in ("queued", "running"):
        api.job_when(runs[state], "held", state)
    return {state: api.read(run) for state, run in runs.items()}
