"""Checks a new run's input, and works out its parameters."""

from headrace.templates.errors import BadParameter, ExpressionError, shortened, suggestion
from headrace.templates.limits import check_length
from headrace.templates.parameter_layers import Declared, bind
from headrace.templates.render.resolver import Resolver, refused, required
from headrace.templates.scope import Layers, Scope


def check_input(layers: Layers) -> list[str]:
    declared = {**layers.workflow, **layers.script}
    errors = [_undeclared(name, layers) for name in layers.input if name not in declared]
    for name in declared:
        binding = bind(layers, name)
        if name in layers.input and binding.constant:
            errors.append(f'parameter "{name}" is a constant, so a run cannot override it')
        elif binding.given:
            try:
                check_length(len(binding.given.text))
                binding.accepted(binding.given.text)
            except ExpressionError as mistake:
                errors.append(refused(name, mistake, binding.masked))
        elif binding.template is None:
            errors.append(required(name))
    return errors


def _undeclared(name: str, layers: Layers) -> str:
    if name in layers.workspace:
        return (
            f'parameter "{name}" belongs to the workspace. A run can give only those that its'
            " workflow or script declares"
        )
    advice = suggestion(name, [*layers.workflow, *layers.script])
    return f'there is no parameter "{shortened(name)}"{advice}'


def shown_params(scope: Scope) -> tuple[dict[str, str], list[str]]:
    """The text of each parameter as anyone may see it, and each error once."""
    layers = scope.params
    resolver = Resolver(scope, preview=True)
    texts: dict[str, str] = {}
    errors: dict[str, None] = {}
    for name in dict.fromkeys(Declared(layers)):
        try:
            texts[name] = resolver.shown(resolver.parameter(name))
        except ExpressionError as mistake:
            # A broken parameter of the workspace stops only the runs that use it.
            if name in layers.job or name in layers.workflow or name in layers.script:
                named = isinstance(mistake, BadParameter)
                errors[mistake.problem if named else refused(name, mistake, True)] = None
    return texts, list(errors)
