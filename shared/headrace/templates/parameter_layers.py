"""Finds the layer that gives a parameter its value, and checks that against its declarations."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from headrace.definitions.fields import IDENTIFIER
from headrace.definitions.sections.parameters import Parameter, ParameterType
from headrace.templates.dates.short_forms import is_business_date
from headrace.templates.errors import ExpressionError, shortened, suggestion
from headrace.templates.reference_forms import OBJECTS
from headrace.templates.scope import Given, Layers
from headrace.templates.values.conversions import NUMERAL, as_number, as_string


class View(Enum):
    """The layers that a template sees, highest first."""

    JOB = ("job", "workflow", "workspace", "script")
    BELOW_JOB = ("workflow", "workspace", "script")
    RUN = ("workflow", "workspace")
    WORKSPACE = ("workspace",)

    @property
    def of_a_job(self) -> bool:
        """The others give the same values to every job of a run."""
        return self in (View.JOB, View.BELOW_JOB)


_SEEN_FROM = {
    "job": View.BELOW_JOB,
    "workflow": View.RUN,
    "workspace": View.WORKSPACE,
    "script": View.JOB,
}


@dataclass(frozen=True, slots=True)
class Declared:
    """The names that are parameters to a template."""

    layers: Layers
    view: View = View.JOB
    in_loop: bool = False

    def __contains__(self, name: object) -> bool:
        return self.is_item(str(name)) or any(
            name in getattr(self.layers, layer) for layer in self.view.value
        )

    def __iter__(self) -> Iterator[str]:
        for layer in self.view.value:
            yield from getattr(self.layers, layer)
        if self.in_loop:
            yield "item"

    def is_item(self, name: str) -> bool:
        return self.in_loop and name.partition(".")[0] == "item"


@dataclass(frozen=True, slots=True)
class Binding:
    """All that the layers say about one name."""

    given: Given | None
    template: str | None
    view: View
    """What `template` sees."""
    declarations: list[Parameter]
    constant: bool
    masked: bool

    @property
    def type(self) -> ParameterType:
        types = {declaration.type for declaration in self.declarations}
        return "number" if "number" in types else "identifier" if "identifier" in types else "text"

    @property
    def has_choices(self) -> bool:
        return any(declaration.choices is not None for declaration in self.declarations)

    def accepted(self, text: str) -> str:
        """The text in its plain form, if every declaration allows it."""
        detail = f', not "{shortened(text)}"'
        if self.type == "number":
            if not NUMERAL.fullmatch(text):
                raise ExpressionError("it must be a number such as 12 or -1.5", detail)
            text = self._plain(text)
        for declaration in self.declarations:
            if declaration.type == "identifier" and not IDENTIFIER.fullmatch(text):
                problem = "it must be an identifier, such as orders or sales.orders_2024"
                raise ExpressionError(problem, detail)
            choices = declaration.choices
            if choices is not None and text not in map(self._plain, choices):
                listed = shortened(", ".join(choices))
                raise ExpressionError("it must be one of its choices", f" ({listed}){detail}")
        return text

    def _plain(self, text: str) -> str:
        numeral = self.type == "number" and NUMERAL.fullmatch(text)
        return as_string(as_number(text)) if numeral else text


def bind(layers: Layers, name: str, view: View = View.JOB) -> Binding:
    found = {
        layer: getattr(layers, layer)[name]
        for layer in View.JOB.value
        if name in getattr(layers, layer)
    }
    declarations = {layer: found[layer] for layer in found if layer != "job"}
    values = {
        layer: found[layer] if layer == "job" else found[layer].value
        for layer in found
        if layer in view.value
    }
    source = next((layer for layer, value in values.items() if value is not None), None)
    seen = {layer: declarations[layer] for layer in declarations if layer in view.value}
    # A workflow that gives the name a value of its own has made a parameter of its own.
    replaced = "workspace" if values.get("workflow") is not None else None
    constant = any(seen[layer].constant for layer in seen if layer != replaced)
    takes_input = not constant and ("workflow" in seen or "script" in seen)
    given = layers.input.get(name) if takes_input else None
    return Binding(
        given=given,
        template=values[source] if source else None,
        view=_SEEN_FROM[source] if source else view,
        declarations=list(seen.values()),
        constant=constant,
        masked=any(each.masked for each in declarations.values()) or bool(given and given.masked),
    )


def templates_named(layers: Layers, name: str) -> Iterator[tuple[str, bool]]:
    """Each value that any layer has for the name, and whether it may be read as a number."""
    declarations = [
        layer[name] for layer in (layers.workflow, layers.workspace, layers.script) if name in layer
    ]
    number = any(declaration.type == "number" for declaration in declarations)
    for value in (layers.job.get(name), *(declaration.value for declaration in declarations)):
        if value is not None:
            yield value, number


def unknown_name(name: str, declared: Declared) -> ExpressionError:
    if name in OBJECTS:
        return ExpressionError(f"{name} is not a value: write {name}.NAME")
    advice = suggestion(name, [*declared, *OBJECTS])
    if name.partition(".")[0] == "item" and not advice:
        advice = ". It is known only in a job with for_each"
    elif is_business_date(name.lower()) and not is_business_date(name):
        advice = f'. For the business date, write "{name.lower()}"'
    return ExpressionError(f'there is no parameter "{shortened(name)}"{advice}')
