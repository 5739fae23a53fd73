"""Values in Python, for any interpreter from 3.9 on."""

from headrace.templates.quoting.holes import Syntax
from headrace.templates.quoting.python.reader import places, self_contained
from headrace.templates.quoting.python.writer import as_code, spellings, write

SYNTAX = Syntax(places, as_code, self_contained, write, spellings)
