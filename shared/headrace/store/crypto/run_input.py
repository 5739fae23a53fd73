"""A run's input as it is stored: what is masked is encrypted."""

import base64
from uuid import UUID

from pydantic import TypeAdapter

from headrace.store.crypto.vault import Vault
from headrace.templates.scope import Given

INPUT = TypeAdapter(dict[str, Given])


def seal_input(vault: Vault | None, run: UUID, values: dict[str, Given]) -> str:
    def sealed(value: Given) -> Given:
        if vault is None:
            raise ValueError("a schedule or an event cannot give a masked parameter its value")
        data = vault.seal(value.text.encode(), "input", run)
        return value.model_copy(update={"text": base64.b64encode(data).decode()})

    stored = {name: sealed(value) if value.masked else value for name, value in values.items()}
    return INPUT.dump_json(stored, exclude_defaults=True).decode()


def open_input(vault: Vault, run: UUID, stored: str) -> dict[str, Given]:
    values = INPUT.validate_json(stored)
    for value in values.values():
        if value.masked:
            value.text = vault.open(base64.b64decode(value.text), "input", run).decode()
    return values


def sealed_parts(stored: str) -> list[bytes]:
    values = INPUT.validate_json(stored).values()
    return [base64.b64decode(value.text) for value in values if value.masked]
