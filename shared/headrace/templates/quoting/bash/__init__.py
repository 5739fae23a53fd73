"""Values in bash."""

from headrace.templates.quoting.bash.commands import (
    assigned_names,
    dotted_names,
    has_windows_line_ends,
    pipelines,
    places,
    reads_lines,
    self_contained,
    set_when_expanded,
    unset_names,
)
from headrace.templates.quoting.bash.writer import as_code, spellings, write
from headrace.templates.quoting.holes import Syntax

__all__ = [
    "SYNTAX",
    "assigned_names",
    "dotted_names",
    "has_windows_line_ends",
    "pipelines",
    "reads_lines",
    "set_when_expanded",
    "unset_names",
]

SYNTAX = Syntax(places, as_code, self_contained, write, spellings)
