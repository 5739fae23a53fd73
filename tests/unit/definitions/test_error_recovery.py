"""Whichever key is missing or wrong, a definition is read to its end and its problems are told."""

import json

import pytest

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import keys_of
from headrace.definitions.jobs import JOB_TYPES
from headrace.definitions.kinds.registry import KINDS
from headrace.definitions.parsing.loader import load


@pytest.mark.parametrize("name", [*JOB_TYPES, *KINDS])
def test_each_required_key_is_asked_for(name):
    is_job = name in JOB_TYPES
    keys = keys_of((JOB_TYPES | KINDS)[name])
    tag = {"type": name} if is_job else {"kind": name}
    required = {key for key, field in keys.items() if field.is_required()} - set(tag)
    for written in (tag, {key: {"x": {}} for key in keys} | tag):
        body = {"kind": "Workflow", "name": "w", "jobs": [written]} if is_job else written
        loaded = load(json.dumps(body), "f")
        problems = loaded.problems + check(loaded.documents, Catalog())
        assert required <= {step for problem in problems for step in problem.path}
