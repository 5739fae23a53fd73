"""The lineage that executors report, read from a queue beside the supervisors'."""

from typing import NamedTuple

from headrace.broker.messages import Report
from headrace.broker.topology import reports_exchange
from headrace.runs.run import WHOLE
from tests.support.broker import Broker
from tests.support.waiting import eventually


class Told(NamedTuple):
    """A lineage with names in place of indexes."""

    reads: list
    rows: dict
    """By written table."""
    origins: dict
    """Such as `{"c": ["raw.t.a", "raw.t.b"]}`, of all written tables."""
    columns: dict
    unknown: str | None
    message: object


def told(lineage):
    names = [each.name for each in lineage.datasets]
    return Told(
        sorted(names[at] for at in lineage.reads),
        {names[write.dataset]: write.rows for write in lineage.writes},
        {
            column: sorted(f"{names[at]}.{name}" for at, name in origins)
            for write in lineage.writes
            for column, origins in write.columns.items()
        },
        {each.name: each.columns for each in lineage.datasets},
        lineage.unknown,
        lineage,
    )


class Reports:
    def __init__(self, stack):
        self._stack, self._broker, self._seen = stack, Broker(stack.broker_url), {}
        self._queue = self._broker.run(self._broker.channel.declare_queue(exclusive=True))
        self._broker.run(self._queue.bind(reports_exchange("default")))

    def close(self):
        self._broker.close()

    def of(self, run, job="j", item=None):
        """In the last outcome of that job."""
        attempt = self._attempt(run, job, item)
        found = eventually(
            lambda: [o for r in self._all() for o in r.outcomes if o.attempt == attempt]
        )
        return found[-1].lineage and told(found[-1].lineage)

    def progress_of(self, run, job="j"):
        attempt = self._attempt(run, job, None)
        return [told(p.lineage) for r in self._all() for p in r.progress if p.attempt == attempt]

    def _attempt(self, run, job, item):
        asked = "select max(id) from attempts where run_id = %s and job = %s and item = %s"
        return self._stack.sql(asked, run["id"], job, WHOLE if item is None else item)[0][0]

    def _all(self):
        while message := self._broker.run(self._queue.get(no_ack=True, fail=False)):
            report = Report.model_validate_json(message.body)
            self._seen[report.executor, report.number] = report
        return self._seen.values()
