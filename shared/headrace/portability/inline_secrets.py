"""Moves what is secret, but was written in place, out of a definition and into secrets."""

import json
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote, unquote_plus

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import SEALED_PREFIX
from headrace.definitions.kinds.registry import address_of
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.portability.credentials import Credential, D, credentials_of, replaced
from headrace.templates.pieces import Reference

SEALED_NAME = re.compile(rf"secret\.({re.escape(SEALED_PREFIX)}[\w.-]+)")
DECODERS: dict[str, Callable[[str], str]] = {"none": str, "percent": unquote, "form": unquote_plus}


def seal(
    definition: D, name_for: Callable[[str, str], str], catalog: Catalog | None = None
) -> tuple[D, dict[str, str]]:
    """The definition with `${secret.NAME}` for each such text, and the texts by name.

    `name_for(label, value)` gives a name that starts with SEALED_PREFIX, for a label such as
    `Connection/warehouse/password`.
    The catalog, as it is after the apply, gives the variable format, and tells which of a job's
    `params` are masked by its script, its sub-workflow or the workspace.
    """
    catalog = catalog or Catalog()
    secrets: dict[str, str] = {}
    changes = []
    for credential in credentials_of(definition, catalog):
        if _is_arithmetic(definition, credential, catalog.variable_format):
            continue
        label, text, count = f"{address_of(definition)}/{credential.label}", credential.scheme, 0
        for part, is_secret in _parts(credential, catalog.variable_format):
            if is_secret:
                count += 1
                name = name_for(label if count == 1 else f"{label}/{count}", part)
                secrets[name] = part
            text += f"${{secret.{name}}}" if is_secret else part
        if count:
            changes.append((credential, text))
    return replaced(definition, changes), secrets


def sealed_names(body: object) -> set[str]:
    """The sealed secrets that a definition's body refers to."""
    return set(SEALED_NAME.findall(json.dumps(body, ensure_ascii=False)))


def _parts(credential: Credential, variable_format: VariableFormat) -> Iterator[tuple[str, bool]]:
    """Each secret's value, and between them the template's text that stays."""
    pieces = credential.pieces(variable_format)
    for piece in pieces:
        if isinstance(piece, Reference):
            yield piece.source, False
        elif len(pieces) > 1 and not piece.strip(" :;,=./_@-"):
            # As a secret, a mere separator would be masked all over the logs.
            yield piece, False
        else:
            yield DECODERS[credential.encoding](piece), True


def _is_arithmetic(definition: D, credential: Credential, form: VariableFormat) -> bool:
    """A number that is computed from other values holds no secret of its own."""
    if credential.path[0] != "params" or not hasattr(definition, "params"):
        return False
    is_number = definition.params[credential.label].type == "number"
    return is_number and any(isinstance(piece, Reference) for piece in credential.pieces(form))
