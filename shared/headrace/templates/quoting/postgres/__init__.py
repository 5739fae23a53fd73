"""Values in Postgres's SQL. The other dialects are in `sql.py`, which builds on this."""

from headrace.templates.quoting.holes import Syntax
from headrace.templates.quoting.postgres.reader import places, self_contained
from headrace.templates.quoting.postgres.writer import as_code, spellings, write

SYNTAX = Syntax(places, as_code, self_contained, write, spellings)
