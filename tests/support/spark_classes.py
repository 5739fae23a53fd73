"""Has an executor archive Spark's classes before the tests start, so that Spark starts faster.

An executor does so after its first Spark job, at a low priority. Beside the tests it would get no
processor until most of them had ended.
"""

import contextlib

import psutil

from tests.support.spark import application, upload
from tests.support.stack import Stack
from tests.support.waiting import eventually

SHOW_OPTIONS = "print(open('headrace-java-options').read())"
MOST_JOBS = 4  # the executor runs Java twice, and a job may fall in between


def runs_java(executor):
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(each.name() in ("nice", "java") for each in executor.children())
    return True


if __name__ == "__main__":
    with Stack() as stack, contextlib.closing(stack.api()) as api:
        executor = psutil.Process(stack.info["pids"]["executor-default"])
        job = application(program=upload(api, "show.py", SHOW_OPTIONS))
        for _ in range(MOST_JOBS):
            if "SharedArchiveFile" in api.logs(api.run_jobs(job), "j"):
                break
            eventually(lambda: not runs_java(executor), 600)
        else:
            print("Spark's classes are not archived, so its tests will be slower.")
