"""Runs a `prql` job."""

import asyncio

from headrace.definitions.fields import Language
from headrace.definitions.jobs.prql import PrqlJob
from headrace.prql.compiler_client import PrqlError, compile_prql
from headrace.sqltext.dialect import Dialect
from headrace_executor.databases.connect import open_session
from headrace_executor.databases.lineage.script import ScriptLineage
from headrace_executor.databases.script_commits import ScriptCommits
from headrace_executor.databases.statements import Batch, announce, statements_of, transaction_for
from headrace_executor.errors import JobError
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.code_lines import CodeLines
from headrace_executor.runtime.context import Context, Result


async def compiled(source: str, dialect: Dialect) -> str:
    try:
        return await asyncio.to_thread(compile_prql, source, dialect)
    except PrqlError as error:
        raise JobError(f"prql, line {error.line}: {error}") from None


async def run(context: Context) -> Result:
    written = context.job(PrqlJob)
    table = TableWriter(written.limit, context.masker)
    async with open_session(context, written.connection) as session:
        dialect = session.dialect
        source = context.rendered(written, dialect).prql or ""
        context.code_lines.note(written.prql, source)
        sql = await compiled(source, dialect)
        context.code_lines = CodeLines("")  # later errors name lines of the SQL
        statements = statements_of(sql, dialect)
        atomic, how = transaction_for(session, statements, None)
        announce(context, session, how)
        lineage = await ScriptLineage.on(context, written.connection, session, sql)
        if (shown := context.shown(written.prql, source, Language.PRQL, dialect)) != source:
            try:
                sql = await compiled(shown, dialect)
            except JobError:  # *** is no PRQL where a number stood
                sql = f"(Its SQL would show a secret.)\n{shown}"
        context.submit_log.say(sql)
        commits = ScriptCommits(context, session, written.connection)
        return await Batch(context, session, statements, table, commits, lineage).run(atomic=atomic)
