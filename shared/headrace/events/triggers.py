"""Matches an event against a workflow's triggers, and renders the run's input."""

from urllib.parse import quote

from headrace.definitions.fields import Language
from headrace.definitions.file_patterns import FilePattern, pattern_fault
from headrace.definitions.kinds.file import REMOTE, composed
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.sections.trigger import ARRIVED, OUTCOME_TYPES, EventTrigger
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Event, Given, Scope

OF_A_WORKFLOW = "/headrace/workflows/"


class NoMatch(Exception):
    pass


def source_of_arrivals(workflow: str) -> str:
    return OF_A_WORKFLOW + workflow


def source_of_outcomes(workspace: str) -> str:
    return f"/headrace/workspaces/{quote(workspace)}"


def is_meant_for(event: Event, workflow: str) -> bool:
    """A file that one workflow's trigger has found, with its grants, is not another's."""
    is_found = event.type == ARRIVED and event.source.startswith(OF_A_WORKFLOW)
    return not is_found or event.source == source_of_arrivals(workflow)


def is_for(trigger: EventTrigger, scope: Scope) -> bool:
    """A file makes one event, whichever trigger finds it, so all that match it are asked."""
    assert scope.event
    if trigger.event_type != scope.event.type:
        return False
    data = scope.event.data if isinstance(scope.event.data, dict) else {}
    # A sample of a file's event need not name its pattern.
    if trigger.file is None or data.get("pattern") in (None, trigger.file):
        return True
    try:
        text = Renderer(scope).shown(trigger.file, Language.PATTERN)
    except TemplateError:  # its own looks say so
        return False
    text = text if text.startswith(REMOTE) else composed(text)
    return not pattern_fault(text) and FilePattern(text).matches(str(data.get("path")))


def input_for(workflow: Workflow, scope: Scope, *, is_sent: bool = False) -> dict[str, Given]:
    """By the first of the workflow's triggers that takes the scope's event.

    One that `is_sent` comes from a producer, so it is not the end of a run in this workspace.
    """
    assert scope.event
    reasons = []
    for trigger in workflow.events:
        if not is_for(trigger, scope):
            continue
        if is_sent and trigger.type in OUTCOME_TYPES and trigger.source is None:
            reasons.append(
                "a trigger with no `source` takes only the ends of this workspace's runs"
            )
            continue
        try:
            return taken_by(trigger, scope)
        except NoMatch as refusal:
            reasons.append(str(refusal))
    raise NoMatch("; ".join(reasons) or f'it takes no events of type "{scope.event.type}"')


def taken_by(trigger: EventTrigger, scope: Scope) -> dict[str, Given]:
    assert scope.event
    if trigger.source not in (None, scope.event.source):
        raise NoMatch(f'filtered out: its source is not "{trigger.source}"')
    renderer, place, values = Renderer(scope), "if", {}
    try:
        if trigger.if_ is not None and not renderer.condition(trigger.if_):
            raise NoMatch(f"filtered out: `if: {trigger.if_}` is false")
        for name, template in trigger.params.items():
            place = f"params.{name}"
            value = renderer.value(template)
            values[name] = Given(text=value.text, outside=value.outside)
    except TemplateError as error:
        raise NoMatch(f"`{place}` cannot be worked out: {error}") from None
    return values
