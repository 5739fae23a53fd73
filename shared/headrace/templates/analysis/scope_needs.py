"""Works out what a scope must hold for some templates to be rendered in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from headrace.definitions.fields import Language
from headrace.definitions.jobs.python import TABLE
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.definitions.template_fields import is_plain
from headrace.templates.analysis.bash_defaults import DEFAULT_FORM
from headrace.templates.errors import ExpressionError
from headrace.templates.expressions.parser import parse
from headrace.templates.expressions.syntax_tree import Call, Secret, literal_name
from headrace.templates.parameter_layers import Declared, templates_named
from headrace.templates.pieces import Piece
from headrace.templates.reference_forms import OPERATED
from headrace.templates.scanner import scan, scan_value
from headrace.templates.scope import Layers


@dataclass
class Needs:
    secrets: set[str] = field(default_factory=set)
    params: set[str] = field(default_factory=set)
    jobs: set[str] = field(default_factory=set)
    """The jobs whose state and output are read. It holds every name in `tables`."""
    tables: set[str] = field(default_factory=set)
    any_job: bool = False
    """A name is computed, so any may be read."""
    any_table: bool = False
    any_param: bool = False
    """Then `params` holds every parameter."""
    loop_items: bool = False
    event: bool = False
    calendars: bool = False
    """The schedule's is read, or one by its name."""
    named_calendars: set[str | None] = field(default_factory=set)
    """None stands for a name that is computed."""
    run: bool = False
    """Its id, its start or its job is read."""


def needs(
    templates: Iterable[tuple[str, Language]], layers: Layers, variable_format: VariableFormat
) -> Needs:
    """Follows every branch, and a parameter's value in every layer. Never raises."""
    search = _Search(Declared(layers), variable_format)
    mentioned: set[str] = set()
    for text, language in templates:
        if not is_plain(text):
            mentioned.update(name for name, _ in OPERATED.findall(text))
            mentioned.update(DEFAULT_FORM.findall(text))
            search.look_in(scan(text, language, search.declared, variable_format))
    while search.unvisited:
        for text, number in templates_named(layers, search.unvisited.pop()):
            search.look_in(*scan_value(text, variable_format, number=False))
            if number:
                search.look_in(*scan_value(text, variable_format, number=True))
    # Their values are not read, but `${day:-x}` is refused only where `day` is known.
    search.found.params.update(name for name in mentioned if name in search.declared)
    return search.found


class _Search:
    def __init__(self, declared: Declared, variable_format: VariableFormat) -> None:
        self.declared = declared
        self.found = Needs()
        self.unvisited: list[str] = []
        self._format = variable_format

    def look_in(self, pieces: list[Piece], arithmetic: bool = False) -> None:
        for source in {piece.source for piece in pieces if not isinstance(piece, str)}:
            if table := TABLE.fullmatch(source):
                self.found.jobs.add(table[1])  # the executor fetches the table itself
                continue
            try:
                parsed = parse(source, self._format, arithmetic)
            except ExpressionError:
                continue  # Rendering fails before it reads anything.
            if isinstance(parsed.root, Secret):
                self.found.secrets.add(parsed.root.name)
            for variable in parsed.variables:
                self._add_parameters(variable.names)
            for call in parsed.reads:
                self._add_read(call)

    def _add_parameters(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.declared and name not in self.found.params:
                self.found.params.add(name)
                self.unvisited.append(name)

    def _add_read(self, call: Call) -> None:
        found, reads = self.found, call.function.reads
        name = literal_name(call) if call.arguments else None
        found.loop_items |= reads == "items"
        found.event |= reads == "event"
        found.calendars |= reads in ("workdays", "calendar")
        if reads == "calendar":
            found.named_calendars.add(name)
        found.run |= reads == "run"
        if reads == "parameter" and not found.any_param:
            found.any_param = name is None
            self._add_parameters(self.declared if name is None else [name])
        elif reads in ("job", "table") and name is None:
            found.any_job = True
            found.any_table |= reads == "table"
        elif reads in ("job", "table") and name is not None:
            found.jobs.add(name)
            if reads == "table":
                found.tables.add(name)
