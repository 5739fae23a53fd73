"""The process that parses: it answers each request on its input, until that is closed.

Parsing holds the CPU and cannot be cancelled, so the executor itself does none of it.
"""

import pickle
import signal
import sys
from contextlib import suppress

from headrace.sql_lineage.script import sql_lineage

MOST_SECONDS = 30


def serve() -> None:
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    while True:
        texts, namespace, known = pickle.load(requests)
        signal.alarm(MOST_SECONDS)  # which ends the process
        found = [sql_lineage(sql, namespace, **known) for sql in texts]
        signal.alarm(0)
        answer = pickle.dumps(found)
        answers.write(b"%d\n%b" % (len(answer), answer))
        answers.flush()


if __name__ == "__main__":
    with suppress(EOFError):
        serve()
