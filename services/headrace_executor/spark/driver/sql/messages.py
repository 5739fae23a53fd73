"""Words a statement's line in the log, and cuts Spark's long errors down to their cause."""

import re

WRAPPING = re.compile(r"(?:[\w.]+Exception: )?Job aborted due to stage failure: .*?\(TID .*?\): ")
SPARK_CLASS = re.compile(r"^org\.apache\.spark\.[\w.]+: ")
PLACE = re.compile(r"(?:; |\()line (\d+),? pos(?:ition)? \d+\)?;?")
FIRST_WORD = re.compile(r"[A-Za-z]{2,}")


def message_of(error: BaseException) -> str:
    java = getattr(error, "java_exception", None)
    return str(error) if java is None else str(java.toString())


def brief(message: str) -> str:
    line = message.strip().partition("\n")[0]
    return PLACE.sub("", SPARK_CLASS.sub("", WRAPPING.sub("", line))).strip().removesuffix(";")


def failure(number: int, line: int, message: str) -> str:
    """`line` is where the statement starts. Spark counts from there."""
    within = PLACE.search(message)
    return (
        f"statement {number}, line {line + (int(within[1]) - 1 if within else 0)}: {brief(message)}"
    )


def command_of(text: str) -> str:
    return word[0].upper() if (word := FIRST_WORD.search(text)) else "done"


def status(number: int, line: int, told: str, seconds: float) -> str:
    return f"Statement {number}, line {line}: {told} ({seconds * 1000:,.0f} ms)"
