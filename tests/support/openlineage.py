"""Validates an event by the classes that OpenLineage generates from its JSON Schema."""

import importlib
import pkgutil
import types
import typing

import attrs
from openlineage.client import generated
from openlineage.client.generated import base

for module in pkgutil.iter_modules(generated.__path__):
    importlib.import_module(f"{generated.__name__}.{module.name}")


def validated(event):
    """Each key is known and of its type, no required one is missing, and each format holds."""
    assert event["schemaURL"] == base.RunEvent._get_schema()
    built(base.RunEvent, event)
    return event


def built(kind, value):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return built(arguments[0], value)  # the other is None, which the schema does not allow
    if origin is list:
        assert isinstance(value, list), value
        return [built(arguments[0], each) for each in value]
    if origin is dict:
        return {key: built(arguments[1], each) for key, each in value.items()}
    if kind is base.EventType:
        return kind(value)
    if not attrs.has(kind):
        assert type(value) is kind, (kind, value)
        return value
    if issubclass(kind, base.BaseFacet):
        name = value["_schemaURL"].rpartition("/")[2]
        named = (each for each in kind.__subclasses__() if each.__name__ == name)
        kind = getattr(importlib.import_module(next(named).__module__), name)
        assert value["_schemaURL"].partition("/facets/")[0] == "https://openlineage.io/spec"
        assert value["_producer"]
    hints = typing.get_type_hints(kind)
    given = {key: built(hints[key], each) for key, each in value.items()}
    return kind(**{k.lstrip("_"): each for k, each in given.items() if not k.endswith("schemaURL")})
