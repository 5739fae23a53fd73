"""Names files and APIs as `apply` does: what changes from run to run, such as a date, is a `*`."""

from dataclasses import replace
from typing import Any

from headrace.definitions.fields import Language
from headrace.job_lineage.values import Values, Varies
from headrace.sql_lineage.namespace import OPEN
from headrace.templates.parameter_layers import View, bind
from headrace.templates.scope import Scope

MOST_OPTIONS = 1000


def lasting_text(
    template: str, job: dict[str, Any], scope: Scope, language: Language = Language.TEXT
) -> str:
    """An item or a choice that the definition lists is the one of this attempt."""
    layers = scope.params.model_copy(update={"input": {}})
    values = Values(layers, scope.variable_format, job.get("for_each"), MOST_OPTIONS)
    while True:
        try:
            return values.text(template, language)
        except Varies as each:
            if each.name == "item" and scope.loop and scope.loop.index < len(each.options):
                option = each.options[scope.loop.index]
            else:
                given = scope.params.input.get(each.name)
                own = given.text if given else bind(layers, each.name, View.JOB).template
                option = own if own in each.options else OPEN
            values = replace(values, chosen={**values.chosen, each.name: option}, _known={})
