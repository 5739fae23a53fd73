"""How the driver says why a load fails, also from within a Spark task."""

import re
from collections.abc import Sequence

from headrace_executor.rows.column_names import in_quotes, meant_by
from headrace_executor.spark.driver.channel import Failure

MISFIT = re.compile(r"<misfit>(.*?)<value>(.*?)</misfit>", re.DOTALL)
THROWN = re.compile(r"(?<![\w$.])(?:[\w$]++\.|(?!))++\w*(?:Exception|Error): ")
READING = re.compile(
    r"\bat org\.apache\.spark\.sql\.execution\.datasources\.jdbc\.J(?:DBCR|dbcUtils)"
)
LONGEST_VALUE = 4000
"""Far more than is shown, since the executor must find secrets in it before it cuts."""


def misfit(value: str, column: str, why: str, advice: str) -> str:
    """SQL that fails its query."""
    words = in_quotes(f"<misfit>does not fit {column}: it {why}. {advice}<value>")
    return f"raise_error(concat({words}, left({value}, {LONGEST_VALUE}), '</misfit>'))"


def index_of(name: str, names: Sequence[str], owner: str) -> int:
    if len(found := meant_by(name, names)) != 1:
        how_many = "several columns" if found else "no column"
        raise Failure(f'{owner} has {how_many} "{name}". It has {", ".join(names)}')
    return found[0]


def cause_of(error: Exception) -> str:
    """The cause in one line, without what Spark and Java have wrapped around it."""
    said = str(error).partition("JVM stacktrace:")[0]
    line = THROWN.split(said)[-1].strip().partition("\n")[0]
    cause = re.sub(r" SQLSTATE: \w+.*", "", line) or type(error).__name__
    return f"cannot read the source: {cause}" if READING.search(str(error)) else cause
