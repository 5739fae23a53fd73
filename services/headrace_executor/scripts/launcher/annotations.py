"""Reads a function's annotations, also those that are text or that only a type checker imports."""

from __future__ import annotations

import builtins
import inspect
import sys
import types
import typing
from collections.abc import Iterator
from typing import Any

UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


def signature_of(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except NameError:  # from 3.14, an annotation is evaluated only now
        if sys.version_info >= (3, 14):
            from annotationlib import Format

            return inspect.signature(function, annotation_format=Format.STRING)
        raise


class Names(dict[str, Any]):
    """What the names in the annotations of one function or class stand for."""

    def __init__(self, owner: Any) -> None:
        owner = inspect.unwrap(getattr(owner, "func", owner))  # within a partial or a decorator
        self._module: Any = sys.modules.get(getattr(owner, "__module__", ""), builtins)

    def __missing__(self, name: str) -> Any:
        for holder in (self._module, builtins):
            if hasattr(holder, name):
                return getattr(holder, name)
        import ast

        for node in ast.walk(ast.parse(inspect.getsource(self._module))):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                node.names = [
                    each for each in node.names if (each.asname or each.name.split(".")[0]) == name
                ]
                if node.names:
                    exec(ast.unparse(node), {"__package__": self._module.__package__}, self)
        if name not in self:
            raise NameError(f"name {name!r} is not defined")
        return self[name]

    def choices(self, annotation: Any) -> Iterator[Any]:
        """The types that it allows. For one that cannot be worked out, the error."""
        annotation = getattr(annotation, "__forward_arg__", annotation)
        origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
        if isinstance(annotation, str):
            inner = self._evaluated(annotation)
        elif origin in UNIONS:
            inner = list(parts)
        elif origin is typing.Annotated or str(origin).endswith("Required"):
            inner = [parts[0]]
        elif hasattr(annotation, "__supertype__"):
            inner = [annotation.__supertype__]
        elif type(annotation).__name__ == "TypeAliasType":
            inner = [annotation.__value__]
        else:
            yield type(None) if annotation is None else annotation
            return
        for each in inner:
            yield from self.choices(each)

    def _evaluated(self, text: str) -> list[Any]:
        """Each side of a `|` alone, so that one unknown name does not hide the other."""
        import ast

        try:
            node = ast.parse(text.strip(), mode="eval").body
            if isinstance(node, ast.BinOp):
                return [ast.unparse(node.left), ast.unparse(node.right)]
            return [eval(text, {}, self)]
        except Exception as error:
            return [error]
