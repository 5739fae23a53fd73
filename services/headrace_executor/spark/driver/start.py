"""Starts a Python program, whose arguments so stay off the command line, and says why it failed."""

import os
import runpy
import sys
import traceback
import warnings
from pathlib import Path

from headrace_executor.spark.driver import channel


def start() -> None:
    private = channel.private()
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    os.environ.update(private["env"])
    if private["packages"]:  # compiled already, unlike the zip archive that Spark offers
        sys.path.insert(0, private["packages"])
    sys.argv = [private["program"], *private["args"]]
    if private["is_module"]:
        runpy.run_module(private["program"], run_name="__main__")
    else:
        sys.path.insert(0, str(Path(private["program"]).absolute().parent))
        runpy.run_path(private["program"], run_name="__main__")


def cause_of(error: BaseException) -> str:
    if isinstance(error, channel.Failure):
        return str(error)
    said = str(error)
    if (java := getattr(error, "java_exception", None)) is not None:
        said = java.toString()
    lines = [line.strip() for line in said.splitlines() if line.strip()] or [""]
    # The error of a Python worker comes with its whole traceback, and so stands last.
    line = lines[-1] if "Traceback (most recent call last)" in said else lines[0]
    program = channel.private()["program"]
    own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == program]
    place = f"line {own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}: {line}"


if __name__ == "__main__":
    try:
        start()
    except SystemExit as ended:
        if isinstance(ended.code, str):
            channel.tell("failed", ended.code)
            sys.exit(1)
        raise
    except Exception as error:
        channel.tell("failed", cause_of(error))
        if not isinstance(error, channel.Failure) or error.__cause__:
            traceback.print_exc()
        sys.exit(1)
