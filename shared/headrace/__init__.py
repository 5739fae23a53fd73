"""Headrace from Python: `Client`, and a class for each kind of definition and each job type.

Its folders hold what several of Headrace's services use, so each name is loaded at its first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headrace.client.client import Client as Client
    from headrace.client.errors import Forbidden as Forbidden
    from headrace.client.errors import HeadraceError as HeadraceError
    from headrace.client.errors import Incomplete as Incomplete
    from headrace.client.errors import Invalid as Invalid
    from headrace.client.errors import NotFound as NotFound
    from headrace.client.errors import RunFailed as RunFailed
    from headrace.client.errors import Unreachable as Unreachable
    from headrace.client.errors import WaitTimeout as WaitTimeout
    from headrace.client.run import Run as Run
    from headrace.sdk.classes import *  # noqa: F403
    from headrace.sdk.parts import Definition as Definition
    from headrace.sdk.parts import DefinitionError as DefinitionError
    from headrace.sdk.parts import Job as Job
else:  # a type checker would take it for leave to import any name
    _MODULES = {
        "Client": "client.client",
        "Run": "client.run",
        "Forbidden": "client.errors",
        "HeadraceError": "client.errors",
        "Incomplete": "client.errors",
        "Invalid": "client.errors",
        "NotFound": "client.errors",
        "RunFailed": "client.errors",
        "Unreachable": "client.errors",
        "WaitTimeout": "client.errors",
        "Definition": "sdk.parts",
        "DefinitionError": "sdk.parts",
        "Job": "sdk.parts",
    }

    def __getattr__(name):
        if name == "__all__":
            return __dir__()
        if name[:1].isupper():
            module = import_module(f"headrace.{_MODULES.get(name, 'sdk.classes')}")
            if name in _MODULES or name in module.__all__:
                return getattr(module, name)
        raise AttributeError(f"module 'headrace' has no attribute {name!r}")

    def __dir__():
        return sorted([*_MODULES, *import_module("headrace.sdk.classes").__all__])
