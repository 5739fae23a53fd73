"""Runs a `spark_app` job."""

import zipfile
from functools import partial
from pathlib import Path

from headrace.definitions.jobs.spark_app import SparkAppJob
from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.errors import JobError
from headrace_executor.places.file_fetcher import fetch_file, fetch_files
from headrace_executor.runtime.context import Context, Result
from headrace_executor.spark.application import Application
from headrace_executor.spark.job_keys import conf_of, hive_of
from headrace_executor.spark.launch import entries_of, launch
from headrace_executor.spark.printed_table import printed_table

MANIFEST = "META-INF/MANIFEST.MF"


async def prepare(context: Context, folder: Path) -> Application:
    written = context.job(SparkAppJob)
    job = context.rendered(written)
    program = await fetch_file(context, job.program, folder, for_java=True)
    application = Application(
        program,
        args=job.args,
        name=job.app_name,
        jars=await fetch_files(context, job.dependencies, folder, for_java=True),
        modules=await fetch_files(context, job.modules, folder, for_java=True),
        size=job.size,
        conf=conf_of(context, written),
        hive=hive_of(context, written),
        queue=job.queue,
        version=job.spark_version,
        image=job.image,
    )
    if not application.is_python:
        application.main_class = job.main_class or main_class_of(program)
    return application


def main_class_of(jar: Path) -> str:
    if MANIFEST in entries_of(jar):
        with zipfile.ZipFile(jar) as archive, archive.open(MANIFEST) as file:
            manifest = file.read(1 << 20).decode(errors="replace").replace("\r", "")
        for line in manifest.replace("\n ", "").splitlines():  # a long line is folded
            if line.startswith("Main-Class:"):
                return line.partition(":")[2].strip()
    raise JobError(f'the manifest of "{jar.name}" names no main class. Set `main_class`')


async def run(context: Context) -> Result:
    cluster = context.resource(Cluster, context.job(SparkAppJob).cluster)
    output = await launch(context, cluster, partial(prepare, context))
    if isinstance(output, Result):
        return output
    if output.printed is None:
        return Result()
    table = printed_table(output.printed, context.masker)
    context.run_log.say(f"It returned {table.summary()}.")
    return Result(table.output, table.finish())
