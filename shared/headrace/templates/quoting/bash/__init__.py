"""Values in bash."""

from headrace.templates.quoting.bash.commands import (
    assigned_names,
    places,
    self_contained,
    unset_names,
)
from headrace.templates.quoting.bash.writing import as_code, spellings, write
from headrace.templates.quoting.holes import Syntax

__all__ = ["SYNTAX", "assigned_names", "unset_names"]

SYNTAX = Syntax(places, as_code, self_contained, write, spellings)
