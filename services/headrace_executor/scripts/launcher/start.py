"""Runs a job's Python with its logging shown, and tells the executor where it failed.

Every Python script is started by this file's text. So it stands alone, and imports nothing that
takes time until that is needed.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FOLDER = os.path.join(os.getcwd(), "")
OWN_FILES = FOLDER + ".headrace/call/"
ARGUMENT = "_headrace_argument_"
MARK = b"\x1eheadrace\x1e"
LONGEST_REPORT = 4000  # a pipe takes this much in one piece


class CallError(Exception):
    """A mistake that no line of the job's code has made, so it is told without a traceback."""


class DefaultLevel(int):
    """The root logger's level, until the job sets one."""

    def __reduce__(self) -> "Any":
        return int, (int(self),)


def show_info(logging: "Any") -> None:
    """Adds no handler, so basicConfig works, and the job's handlers get no more than before."""
    own = logging.StreamHandler(sys.__stderr__)
    own.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
    as_usual = logging.Logger.callHandlers

    def call_handlers(logger: "Any", record: "Any") -> None:
        handlers, above = [], logger
        while above:
            handlers += [each for each in above.handlers if type(each) is not logging.NullHandler]
            above = above.propagate and above.parent
        if record.levelno < logging.WARNING and type(logger.getEffectiveLevel()) is DefaultLevel:
            handlers = [each for each in handlers if getattr(each, "stream", None) is own.stream]
        elif handlers:
            as_usual(logger, record)
            return
        for handler in handlers or [own]:
            if record.levelno >= handler.level:
                handler.handle(record)

    logging.Logger.callHandlers = call_handlers
    if logging.root.level == logging.WARNING:
        logging.root.setLevel(DefaultLevel(logging.INFO))


class LoggingFinder:
    """Waits for `import logging`, which takes as long as the rest of a small script."""

    def find_spec(self, name: str, *_: object) -> "Any":
        if name != "logging":
            return None
        sys.meta_path.remove(self)
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        execute = spec.loader.exec_module

        def exec_module(module: "Any") -> None:
            execute(module)
            if hasattr(module, "Logger"):
                show_info(module)

        spec.loader.exec_module = exec_module
        return spec


def show_logging() -> None:
    if "logging" in sys.modules:
        show_info(sys.modules["logging"])
    else:
        sys.meta_path.insert(0, LoggingFinder())


def short_path(path: str, package: str) -> str:
    """Empty unless the file is the job's own, or of the installed package that it calls."""
    installed = path.partition("-packages/")[2]
    if installed:
        return installed if package and installed.split("/")[0].split(".")[0] == package else ""
    is_own = path.startswith(FOLDER) and not path.startswith(OWN_FILES)
    return path[len(FOLDER) :] if is_own else ""


def summary(error: BaseException, package: str) -> str:
    import re
    import traceback

    places = []
    while True:
        frames = traceback.extract_tb(error.__traceback__)
        places += [(each.filename, each.lineno, each.name) for each in frames]
        if not type(error).__name__.endswith("ExceptionGroup"):
            break
        error = error.exceptions[0]  # type: ignore[attr-defined]
    if type(error.__cause__).__name__.endswith("RemoteTraceback"):  # from a pool's process
        places += re.findall(r'File "(.*)", line (\d+), in (.*)', str(error.__cause__))
    said = "".join(traceback.format_exception_only(type(error), error)).strip()
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno, "<module>"))
        said = f"{type(error).__name__}: {error.msg}"
    said = "\n".join([line for line in said.splitlines() if line.strip()][:5])
    for path, line, function in reversed(places):
        file = short_path(path, package)
        if file == ".job.py":
            return f"line {line}: {said}"
        if file:
            within = "" if function.startswith("<") else f", in {function}"
            return f"line {line} of {file}{within}: {said}"
    return said


def print_traceback(error: BaseException, package: str) -> None:
    import traceback

    first = error.__traceback__
    while first and not short_path(first.tb_frame.f_code.co_filename, package):
        first = first.tb_next
    if sys.excepthook is not sys.__excepthook__:
        sys.excepthook(type(error), error, first)
        return
    parts = traceback.format_exception(type(error), error, first)
    text = "".join(part for part in parts if f'File "{OWN_FILES}' not in part.partition("\n")[0])
    sys.stderr.write(text.replace(f'File "{FOLDER}', 'File "'))


def run(work: "Callable[[], None]", package: str = "") -> None:
    while f"{ARGUMENT}{len(sys.argv) - 1}" in os.environ:
        sys.argv.append(os.environ.pop(f"{ARGUMENT}{len(sys.argv) - 1}"))
    try:
        work()
        return
    except SystemExit:
        raise
    except CallError as error:
        said = str(error)
        print(said, file=sys.stderr)
    except BaseException as error:
        said = summary(error, package)
        print_traceback(error, package)
    report = said.encode(errors="replace")[:LONGEST_REPORT].replace(b"\n", b"\x1f")
    os.write(2, MARK + report + b"\n")
    sys.exit(1)


def run_script() -> None:
    """As `python FILE` would."""
    del sys.argv[:1]
    path = os.path.abspath(sys.argv[0])
    if sys.path[0] == "":
        sys.path[0] = os.path.dirname(path)

    def execute() -> None:
        names = vars(sys.modules["__main__"])
        names.update(__file__=path, __cached__=None)
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, names)

    show_logging()
    run(execute)


if __name__ == "__main__":
    run_script()
