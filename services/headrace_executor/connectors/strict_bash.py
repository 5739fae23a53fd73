"""Makes a bash script stop at its first failure, and tells where that was."""

import re
from typing import NamedTuple

MARK = b"\x1eheadrace\x1e"
LONGEST_REPORT = 1024
# It goes on the script's first line, so line numbers stay the author's, and no child inherits it.
# The trap reports on a copy of standard error, which a script's own redirections leave alone.
PRELUDE = (
    "exec 253>&2; trap '{ case $- in *e*) builtin echo $'\\''\\036headrace\\036'\\''"
    '"$BASH_SUBSHELL" "$LINENO" "${BASH_LINENO-0}" "${PIPESTATUS[@]}" "<${FUNCNAME-}>" '
    '"${BASH_SOURCE-}" >&253 || :;; esac; } 2>/dev/null\' ERR; set -Eeuo pipefail; '
)
REPORT = re.compile(re.escape(MARK) + rb"(\d+) (\d+) (\d+) ([\d ]+) <(\S*)> (.*)\n")
# After such an error bash drops the whole loop or line, and goes on in spite of `set -e`.
SKIPPED = re.compile(
    rb"^\.job\.sh: line (\d+): (?!\(\(: |\[\[: |let: )"
    rb"[^\n]{0,500}(?:\(error token is |substring expression < 0)",
    re.MULTILINE,
)
LENIENT = re.compile(r"\bset\s+\+(?:[a-zA-Z]*e|o\s+errexit)")
OWN_MESSAGE = re.compile(r"line (\d+): ")
BROKEN_PIPE = 141
ABOUT_BROKEN_PIPES = (
    "141 is SIGPIPE: a command was still writing when its reader, such as head or grep -q, "
    "had ended. If that is meant, write { COMMAND || [ $? = 141 ]; } | head"
)


class Stop(NamedTuple):
    """Where a shell, or one of its subshells, met a command that failed."""

    depth: int
    line: int
    caller: int
    statuses: list[int]
    function: str
    file: str

    @property
    def status(self) -> int:
        return next((each for each in reversed(self.statuses) if each), 0)


class StrictBash:
    def __init__(self, script: str, file: str, opening: str = "") -> None:
        """`opening` is more for the first line."""
        self.text = PRELUDE + opening + script
        self._added = (PRELUDE + opening).encode()
        self._script, self._file = script, file
        self._unfinished = b""
        self._stop: Stop | None = None
        self._has_stopped = False
        self._skipped_at: int | None = None

    def filter(self, data: bytes) -> bytes:
        """Standard error without the trap's reports. Give it nothing at the end, for the rest."""
        whole, self._unfinished = self._unfinished + data, b""
        if data and (start := unfinished_report(whole)) is not None:
            whole, self._unfinished = whole[:start], whole[start:]
        if b": line " in whole:
            whole = whole.replace(self._added, b"")  # a syntax error quotes its line
            if self._skipped_at is None and (skipped := SKIPPED.search(whole)):
                self._skipped_at = int(skipped[1])
        return REPORT.sub(self._note, whole) if MARK in whole else whole

    def skipped(self) -> str | None:
        """Why a script that ended with status 0 has failed all the same."""
        if self._skipped_at is None or LENIENT.search(self._script):
            return None
        return (
            f"line {self._skipped_at}: bash could not work out a number, so it skipped the rest "
            "of that command and went on. The log has its message. For 08 or 09, write $((10#$n))"
        )

    def explained(self, status: int, said: str) -> str:
        """`said` is the end of standard error."""
        place = self._place(said) if self._has_stopped else ""
        told = ": ".join(filter(None, (place, said)))
        return ". ".join(filter(None, (told, ABOUT_BROKEN_PIPES if status == BROKEN_PIPE else "")))

    def _note(self, report: re.Match[bytes]) -> bytes:
        depth, line, caller, statuses, function, file = (
            each.decode(errors="replace") for each in report.groups()
        )
        numbers = [int(each) for each in statuses.split()]
        stop, inner = Stop(int(depth), int(line), int(caller), numbers, function, file), self._stop
        # A subshell that fails stops the shell around it too, but knows the better line.
        if not (inner and inner.depth > stop.depth and inner.status == stop.status):
            self._stop = stop
        self._has_stopped = stop.depth == 0
        return b""

    def _place(self, said: str) -> str:
        assert self._stop
        stop, is_own = self._stop, self._stop.file == self._file
        details = [f"line {stop.line}" + ("" if is_own else f" of {stop.file}")]
        if stop.function and stop.function != "source":
            details.append(f"in {stop.function}")
        if stop.caller:
            details.append(f"called from line {stop.caller}")
        if len(stop.statuses) > 1:
            details.append(f"a pipeline with the statuses {' | '.join(map(str, stop.statuses))}")
        # For a loop whose redirection fails, the trap is given an earlier line than the right one.
        named = OWN_MESSAGE.match(said.rpartition("\n")[2])
        if named and len(details) == 1 and is_own and int(named[1]) >= stop.line:
            return ""
        return ", ".join(details)


def with_last_line_ended(stdin: str | None, script: str) -> str | None:
    """`read` fails at a line that has no end, and `while read` drops it."""
    if not stdin or stdin.endswith("\n") or "read" not in script:
        return stdin
    from headrace.templates.quoting.bash import reads_lines  # slow to load

    return f"{stdin}\n" if reads_lines(script) else stdin


def unfinished_report(data: bytes) -> int | None:
    """Where a report starts whose end is still to come."""
    line = max(data.rfind(b"\n") + 1, len(data) - LONGEST_REPORT)
    start = data.rfind(MARK, line)
    if start < 0:
        start = data.rfind(MARK[:1], line)
    return start if start >= 0 and MARK.startswith(data[start : start + len(MARK)]) else None
