"""Finds `${day:-x}` written for a parameter in a bash script, where bash would ignore it."""

import re
from collections.abc import Container

from headrace.definitions.fields import Language
from headrace.templates.reference_forms import braced
from headrace.templates.scanner import scan

# The forms that allow for a variable that is not set, and so get past `set -u`.
DEFAULT_FORM = re.compile(r"(?<![$\\])\$\{([A-Za-z_]\w*+)(?::?[-=+?]|\[)", re.ASCII)
COMMENT_OR_FORM = re.compile(rf"(?<!\S)#[^\n]*|{DEFAULT_FORM.pattern}", re.ASCII)
ASSIGNMENT = re.compile(r"\b(\w++)=", re.ASCII)


def ignored_parameters(
    text: str, declared: Container[str], given: Container[str]
) -> dict[str, int]:
    """Each with its first offset. `given` are the variables of the script's environment."""
    suspects: dict[str, int] = {}
    for found in DEFAULT_FORM.finditer(text):
        is_reference = found[0].endswith("-") and _whole_name(text, found.start()) in declared
        if found[1] in declared and found[1] not in given and not is_reference:
            suspects.setdefault(found[1], found.start())
    if not suspects:
        return {}
    # Most scripts have no use for the bash reader, which takes time to load.
    from headrace.templates.quoting.bash import set_when_expanded

    is_set = set_when_expanded(scan(text, Language.BASH, declared, "${}"))
    # In single quotes, the form is for another shell, which has no parameters either.
    passed_on = {each[1] for each in COMMENT_OR_FORM.finditer(text)} - {*ASSIGNMENT.findall(text)}
    return {
        name: at for name, at in suspects.items() if not is_set.get(name, name not in passed_on)
    }


def advice_for(name: str) -> str:
    return (
        f'Only exactly ${{{name}}} is the parameter. Set value="${{{name}}}" first, and work on '
        "that variable. For a variable of the same name, write $${ in place of ${"
    )


def _whole_name(text: str, start: int) -> str:
    """`${day-before}` may be the parameter `day-before`."""
    found = braced(text, start, "${}")
    return found[0] if found else ""
