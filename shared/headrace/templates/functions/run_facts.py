"""What can a template learn about its run: its parameters, jobs, event, loop and response?"""

from collections.abc import Callable, Iterator
from datetime import datetime

from headrace.runs.results import Table
from headrace.templates.expressions.data import Datum
from headrace.templates.expressions.texts import joined, text_of, write_json
from headrace.templates.functions.signatures import Function, Reads, String
from headrace.templates.layering import Declared, View
from headrace.templates.mistakes import BadParameter, Mistake
from headrace.templates.reading import Reading
from headrace.templates.scope import Event, Scope

_STATUSES = {
    "succeeded": "success",
    "failed": "fail",
    "cancelled": "fail",
    "skipped": "skip",
    "absent": "skip",
}
_CHANGES = {
    "masked": "held a secret",
    "truncated": "was too long to keep whole",
    "replaced": "had bytes that are not valid text, which were replaced",
}


def fact(take: Callable[[Scope], str | None], reads: Reads | None = None) -> Function:
    def taken(reading: Reading) -> str:
        return reading.known(take(reading.scope), "it is known only in a run")

    return Function(taken, reads)


def start_time(reading: Reading) -> datetime:
    return reading.local(reading.known(reading.scope.start_time, "the run has not started"))


def job_name(reading: Reading) -> str:
    return reading.of_the_job(reading.scope.job, "it is known only in a job")


def job_id(reading: Reading) -> str:
    return f"{reading.scope.workflow_id}.{job_name(reading)}"


def job_id_in_run(reading: Reading) -> str:
    job = job_name(reading)
    return f"{reading.known(reading.scope.run_id, 'it is known only in a run')}.{job}"


def run_parameter(reading: Reading, name: String) -> Datum:
    return _parameter(reading, name, reading.declared)


def workspace_parameter(reading: Reading, name: String) -> Datum:
    return _parameter(reading, name, Declared(reading.scope.params, View.WORKSPACE))


def _parameter(reading: Reading, name: str, declared: Declared) -> Datum:
    try:
        return reading.parameter(name, declared.view) if name in declared else None
    except BadParameter:
        if reading.masked:
            # Its error would give its name, which may come from the masked value.
            raise Mistake("the parameter has an error") from None
        raise


def status(reading: Reading, job: String) -> str:
    state = reading.upstream(job).state
    if state not in _STATUSES:
        raise Mistake("the job has not ended")
    return _STATUSES[state]


def output(reading: Reading, job: String) -> Datum:
    returned = reading.results_of(job).output
    if returned and returned.change:
        raise Mistake(f"the job's output {_CHANGES[returned.change]}, so it cannot be read")
    return returned.value if returned else None


def _table(reading: Reading, job: str) -> Table | None:
    table = reading.results_of(job).table
    if table and table.truncated:
        raise Mistake("the job's table is truncated, so it cannot be read. Raise its `limit`")
    if table and table.masked:
        raise Mistake("the job's table held a secret, so it cannot be read")
    return table


def rows(reading: Reading, job: String) -> Datum:
    table = _table(reading, job)
    if table is None:
        raise Mistake("the job returned no table")
    return table.rows


def output_text(*, header: bool) -> Function:
    def written(reading: Reading, job: String) -> str | None:
        if table := _table(reading, job):
            return f"[{joined(_rows_as_text(reading, table, header), reading.work, ',')}]"
        returned = output(reading, job)
        return None if returned is None else text_of(returned, reading.work)

    return Function(written, reads="table")


def _rows_as_text(reading: Reading, table: Table, header: bool) -> Iterator[str]:
    if header:
        yield write_json([column.name for column in table.columns], reading.work)
    for row in table.rows:
        cells = [None if cell is None else text_of(cell, reading.work) for cell in row]
        yield write_json(cells, reading.work)


def of_the_event(take: Callable[[Event], Datum]) -> Function:
    def taken(reading: Reading) -> Datum:
        reading.outside = True
        return take(reading.scope.event) if reading.scope.event else None

    return Function(taken, reads="event")


def event_text(reading: Reading) -> str | None:
    reading.outside = True
    event = reading.scope.event
    return None if event is None or event.data is None else text_of(event.data, reading.work)


def loop_item(reading: Reading) -> Datum:
    loop = reading.loop()
    reading.outside |= loop.outside
    return loop.item


def loop_offset(reading: Reading) -> int:
    return reading.loop().index


def loop_items(reading: Reading) -> Datum:
    loop = reading.loop()
    reading.outside |= loop.outside
    return reading.known(loop.items, "the list of items is not known here")


def response_status(reading: Reading) -> int:
    return reading.response().status


def response_text(reading: Reading) -> str:
    return reading.response().text


def response_json(reading: Reading) -> Datum:
    return reading.json(reading.response().text)
