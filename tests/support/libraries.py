"""Lends a library of the tests' own environment to jobs, which may not be able to reach that."""

import importlib.metadata
import os
import shutil


def lend(folder, *distributions):
    """Gives the `env` with which a job imports them."""
    for distribution in distributions:
        for file in importlib.metadata.files(distribution):
            if not {"..", "include", "tests"} & set(file.parts) and file.locate().exists():
                (target := folder / file).parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(file.locate(), target)
                except OSError:
                    shutil.copy(file.locate(), target)
    return {"PYTHONPATH": str(folder)}
