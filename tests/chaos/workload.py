"""The workflows of a campaign. Their jobs write to a ledger that Headrace knows nothing of."""

from datetime import timedelta

from tests.support.api import bash, workflow

FIRE_EVERY = timedelta(seconds=2)
PLAN_TIME = "#{DateUtil.format(Job.planTime, 'yyyyMMddHHmmss')}"
AGAIN = {"max": 100}
# One short write to a file that is open for appending is whole, so the ledger's order is the truth.
SCRIPT = """\
note() {{ echo "$1 {workflow} ${{key}} {job} $$.$started" >>{ledger}; }}
started=$EPOCHREALTIME
note start
echo "{job} of ${{key}} is at work"
{work}
note end
"""
SLOW = "for _ in {{1..{}}}; do sleep 0.25; note busy; done"
FLAKY = "mkdir {}-${{key}} 2>/dev/null && {{ note fail; exit 1; }}"


def workflows(ledger, first_fire):
    def make(name, *jobs, **keys):
        def scripted(job, work="", **more):
            return bash(
                job, SCRIPT.format(workflow=name, job=job, ledger=ledger, work=work), **more
            )

        keys = {"params": {"key": {}}} | keys
        return workflow(*(scripted(**job) for job in jobs), name=name, **keys)

    def chain(length, **keys):
        return [
            {"job": f"j{n}", "after": [f"j{n - 1}"] if n else [], **keys} for n in range(length)
        ]

    branches = [f"b{n}" for n in range(8)]
    return [
        make("chain", *chain(20)),
        make("retried-chain", *chain(20, retry=AGAIN)),
        make(
            "join",
            {"job": "fork"},
            *({"job": name, "after": ["fork"]} for name in branches),
            {"job": "join", "after": branches},
        ),
        make(
            "retries",
            {"job": "flaky", "work": FLAKY.format(ledger), "retry": AGAIN},
            {"job": "slow", "work": SLOW.format(6), "retry": AGAIN, "after": ["flaky"]},
            {"job": "once", "work": SLOW.format(2), "after": ["slow"]},
        ),
        # It outlasts a lease, so a frozen executor's attempt would meet its successor.
        make("long", {"job": "long", "work": SLOW.format(36), "retry": AGAIN}),
        make(
            "evented",
            *chain(2),
            events=[{"type": "chaos", "params": {"key": "#{Event.data['key']}"}}],
        ),
        make(
            "scheduled",
            *chain(2),
            params={"key": PLAN_TIME},
            schedules=[schedule(first_fire, FIRE_EVERY)],
            max_active_runs=20,
        ),
    ]


def schedule(first_fire, every):
    return {
        "frequency": "daily",
        "start": first_fire.replace(tzinfo=None).isoformat(),
        "repeat": {"every": every.seconds, "until": f"{first_fire - every:%H:%M:%S}"},
    }


def fires(first, last):
    """The keys of the runs that the schedule owes, worked out without Headrace."""
    count = (last - first) // FIRE_EVERY + 1
    return [f"{first + n * FIRE_EVERY:%Y%m%d%H%M%S}" for n in range(count)]
