"""Makes the short labels that tell the items of a `for_each` job apart."""

from typing import Any

from headrace_cli.terminal.text import as_text

LONGEST_SHARED = 24
ABSENT = object()


def labels_of(values: list[Any]) -> list[str]:
    """Without the keys that are the same in all of them, or a long beginning that they share."""
    if values and all(isinstance(value, dict) for value in values):
        same = {k for k, v in values[0].items() if all(o.get(k, ABSENT) == v for o in values)}
        values = [{k: v for k, v in each.items() if k not in same} or each for each in values]
    texts = [as_text(value) for value in values]
    first, last = min(texts, default=""), max(texts, default="")
    differences = (at for at, letter in enumerate(last) if first[at : at + 1] != letter)
    shared = next(differences, 0)
    if shared <= LONGEST_SHARED:
        return texts
    return ["…" + text[shared - LONGEST_SHARED // 2 :] for text in texts]
