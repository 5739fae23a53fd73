"""Loads a module at its first use, without holding up the attempts that are running."""

import asyncio
import importlib
import sys
from typing import Any


async def imported(module: str, name: str) -> Any:
    """The module may be half loaded by another attempt, so `name` must follow what it needs."""
    found = sys.modules.get(module)
    if not hasattr(found, name):
        found = await asyncio.to_thread(importlib.import_module, module)
    return getattr(found, name)
