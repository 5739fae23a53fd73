"""The `reads` and `writes` that a job states, as they come out in this attempt."""

from headrace.broker.lineage import Dataset
from headrace.definitions.fields import Language
from headrace.definitions.sections.stated_lineage import StatedLineage
from headrace.job_lineage.declared import dataset_of as name_in
from headrace.sql_lineage.namespace import Namespace
from headrace.sqltext.dialects import BY_NAME, UNKNOWN
from headrace_executor.databases.lineage.servers import server_of
from headrace_executor.lineage.datasets import dataset_of
from headrace_executor.lineage.file_names import lasting_text
from headrace_executor.lineage.findings import Findings, Written
from headrace_executor.runtime.context import Context, parse_model

NO_TABLE = 'an entry of "reads" or "writes" that is no table of a known Connection'


def stated_findings(context: Context) -> Findings:
    keys = {key: context.work.job.get(key) for key in StatedLineage.model_fields}
    stated = parse_model(StatedLineage, keys, "job")
    reads, writes = (
        [find(context, each) for each in ids or ()] for ids in (stated.reads, stated.writes)
    )
    known = [each for each in reads if each]
    written = [
        Written(each, None, [one for one in known if one != each]) for each in writes if each
    ]
    return Findings(known, written, [NO_TABLE] * (None in (*reads, *writes)))


def find(context: Context, template: str) -> Dataset | None:
    work = context.work

    def namespace_for(connection: str) -> Namespace | None:
        if not (told := work.naming.get(connection)):
            return None
        dialect = BY_NAME.get(told.dialect, UNKNOWN)
        return Namespace(dialect, (*told.schemas,), told.database, connection)

    text = context.renderer.render(template, Language.TEXT)
    context.hide_rendered()
    if "://" in text:
        text = lasting_text(template, work.job, work.scope)
    if not (name := name_in(text, namespace_for)):
        return None
    if not (namespace := namespace_for(name.connection)):
        return dataset_of(name)
    given = (key for key, body in work.connections.items() if body["name"] == name.connection)
    connection = next(map(context.connection, given), None)
    return dataset_of(name, namespace.dialect, server_of(connection, namespace))
