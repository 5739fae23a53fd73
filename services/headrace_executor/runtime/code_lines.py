"""Names the lines of a job's code as its author knows them: in the file that `path` names."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

LONGEST_COMPARED = 3000  # lines
# How the errors of SQL and PRQL start, also those that a Spark driver words.
SQL_PLACE = re.compile(
    r"(?:^prql, |(?P<statement>\bstatement \d+, )|^)(?P<line>line \d+)\b(?! of )"
)


@dataclass(slots=True)
class CodeLines:
    path: str
    template: str = ""
    rendered: str = ""

    def note(self, template: str | None, rendered: str) -> None:
        self.template, self.rendered = template or "", rendered

    def located(self, error: str) -> str:
        """Without a file, a line is one of the rendered code, which the submit log shows."""
        if not self.path:
            return error
        error = SQL_PLACE.sub(
            lambda at: f"{at['statement'] or ''}{at['line']} of {self.path}", error, 1
        )
        own = rf"(?<=\bline )\d{{1,9}}(?= of {re.escape(self.path)}(?:[:,]|$))"
        return re.sub(
            own, lambda at: str(line_in(self.template, self.rendered, int(at[0]))), error, count=3
        )


def line_in(template: str, rendered: str, number: int) -> int:
    """A value of several lines moves the lines below it, and so does such an expression."""
    written, run = template.split("\n"), rendered.split("\n")
    if len(written) == len(run) or not rendered:
        return number
    if len(written) > LONGEST_COMPARED or len(run) > 10 * LONGEST_COMPARED:
        from_the_end = len(run) - number
        is_below = from_the_end < len(written) and written[-from_the_end - 1 :] == run[number - 1 :]
        return len(written) - from_the_end if is_below else min(number, len(written))
    for _, start, end, first, last in SequenceMatcher(None, written, run).get_opcodes():
        if first < number <= last:
            return max(min(start + number - first, end), 1)
    return len(written)
