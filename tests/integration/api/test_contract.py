"""The OpenAPI document is complete and true, and no input makes the api fail.

This api has a database to itself and no scheduler, supervisor or executor, so nothing that is
generated is ever run, sent or dialled. CONTRACT_EXAMPLES and CONTRACT_SEED make it dig deeper.
"""

import contextlib
import copy
import os
import random
import re
import socket
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.control import SkipTest
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from headrace.store.crypto.vault import Vault
from headrace_api.app import routed_app
from headrace_api.contract.document import OF_A_KIND
from headrace_api.contract.examples import BODIES, RUN
from headrace_api.definitions.views import ADDED_FIELDS
from tests.support.api import ok
from tests.support.stack import KEY, ask, is_ready
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(900)  # it makes a thousand requests

EXAMPLES = int(os.environ.get("CONTRACT_EXAMPLES", 2))
SEED = int(os.environ.get("CONTRACT_SEED", 1))
PUBLISHED = Path(__file__).parents[2] / "cases" / "operations.txt"
TOKEN = "a token for this api alone"
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
# No executor or supervisor will answer, so nothing waits for one.
AT_ONCE = {"wait": 0.1, "follow": False}
ODD = [
    *(
        "",
        " ",
        "\0",
        "a\0",
        "\n",
        "%",
        "\\",
        "²",
        "😀",
        "x" * 5000,
        "${",
        "#{1/0}",
        "${a}",
        "http://[",
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31", "1e400", "nan"),
    *(0, -1, 0.5, 2**31, 2**63, 10**30, 1e308, True, None, [], [None], [[]], {}, {"\0": "\0"}),
]


@pytest.fixture(scope="module")
def document():
    return routed_app().openapi()


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


@pytest.fixture(scope="module")
def alone(stack, tmp_path_factory):
    database, files = stack.new_database(), tmp_path_factory.mktemp("files")
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{(port := held.getsockname()[1])}"
        own = {"database_url": database, "files": files, "bootstrap_token": TOKEN}
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with (
            stack.serve("api", port=port, **own),
            httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client,
        ):
            eventually(lambda: is_ready(url), 300)
            # Or each command would wait for a supervisor to take it.
            ask(database, "alter table commands alter done_at set default now()")
            yield client


def send_example(client, method, path, operation, run=RUN):
    parameters = [each for each in operation.get("parameters", ()) if each.get("required")]
    values = {
        place: {
            each["name"]: run if each["name"] == "run" else each["example"]
            for each in parameters
            if each["in"] == place
        }
        for place in ("path", "query")
    }
    bodies = operation.get("requestBody", {}).get("content", {})
    body = next((each["example"] for kind, each in bodies.items() if "json" in kind), None)
    query = values["query"] | at_once(operation)
    return client.request(method, path.format(**values["path"]), params=query, json=body)


def at_once(operation):
    taken = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"}
    return {name: value for name, value in AT_ONCE.items() if name in taken}


@pytest.fixture(scope="module")
def run(alone, document):
    """Makes all that the examples name, and returns a run's id."""
    by_id = {each[2]["operationId"]: each for each in operations(document)}
    root = "/api/v1/workspaces/default"
    ok(alone.put(f"{root}/files/udfs.jar", content=b"PK"))
    puts = [name for name in by_id if name.startswith("put_") and "{workspace}/" in by_id[name][1]]
    last = ["put_workflow", "upload_file", "create_user", "set_member", "create_token"]
    for name in ("put_secret", *(each for each in puts if each not in last), *last):
        ok(send_example(alone, *by_id[name]))
    for name in ("post_event", "start_backfill", "set_watermark"):
        ok(send_example(alone, *by_id[name]))
    return ok(send_example(alone, *by_id["run_workflow"]))["id"]


def test_every_operation_is_wholly_described(document):
    faults = []
    for method, path, operation in operations(document):
        if operation["tags"] == ["attempts"]:  # between Headrace's own parts
            continue
        answers = {code: each for code, each in operation["responses"].items() if code < "4"}
        bodies = operation.get("requestBody", {}).get("content", {})
        lacking = {
            "a plain id": not re.fullmatch("[a-z]+(_[a-z]+)*", operation["operationId"]),
            "a summary": " " not in operation["summary"],
            "security": "security" not in operation,
            "problems": not {"4XX", "5XX"} <= operation["responses"].keys(),
            "a typed answer": any(
                not is_typed(content.get("schema"))
                for code, answer in answers.items()
                if code not in ("204", "303")
                for content in answer.get("content", {"none": {}}).values()
            ),
            "a typed body": any("schema" not in content for content in bodies.values()),
            "an example body": any(
                "example" not in content for kind, content in bodies.items() if "json" in kind
            ),
        } | {
            f"an example of {each['name']}": "example" not in each and each["name"] != "cursor"
            for each in operation.get("parameters", ())
        }
        faults += (f"{method} {path} lacks {what}" for what, lacks in lacking.items() if lacks)
    assert not faults, "\n".join(faults)


def is_typed(schema):
    return bool(schema) and not (schema.get("additionalProperties") is True and len(schema) == 2)


def test_every_field_that_the_api_adds_to_a_definition_is_typed(document):
    schemas = document["components"]["schemas"]
    stored = [each["properties"] for name, each in schemas.items() if name.startswith("Stored")]
    assert ADDED_FIELDS.difference(*stored) == set()
    assert "running" in schemas["StoredContainer"]["properties"]["state"]["enum"]


def test_operation_ids_are_unique_and_those_that_were_published_stay(document):
    found = [f"{each['operationId']} {verb} {path}" for verb, path, each in operations(document)]
    assert len({line.split()[0] for line in found}) == len(found)
    assert set(PUBLISHED.read_text().splitlines()) - set(found) == set()
    assert BODIES.keys() - OF_A_KIND.keys() <= {line.split()[0] for line in found}


def test_the_examples_are_valid_requests_and_need_the_token_that_is_stated(alone, document, run):
    schemathesis.openapi.from_dict(document).validate()
    with httpx.Client(base_url=alone.base_url, trust_env=False) as stranger:
        for method, path, operation in operations(document):
            if operation["tags"] == ["attempts"] or operation["operationId"] == "sign_in":
                continue
            refused = send_example(stranger, method, path, operation, run).status_code == 401
            assert refused == bool(operation["security"]), path
            if method != "DELETE":
                answer = send_example(alone, method, path, operation, run)
                assert answer.status_code not in (400, 422, 500), (path, answer.text)


def test_no_generated_request_makes_it_fail_or_answer_otherwise_than_it_says(alone, document, run):
    schema, dice, faults = schemathesis.openapi.from_dict(document), random.Random(SEED), {}
    schema.config.generation.update(with_security_parameters=False)  # it would spoil the token
    # Deletions come last, so that the others find what they name.
    for method, path, operation in sorted(operations(document), key=lambda o: o[0] == "DELETE"):
        if is_a_repeat(method, path, operation):
            continue
        known = {p["name"]: p["example"] for p in operation.get("parameters", ()) if "example" in p}
        known["run"] = run
        token = Vault(KEY).attempt_token(1) if operation["security"] == [{"attempt": []}] else TOKEN
        route = schema[path][method]
        cases = [case for mode in GenerationMode for case in generated(route, mode)]
        for case in cases:
            for name in case.path_parameters or ():
                if dice.random() < 0.9:  # or nearly every answer would be 404
                    case.path_parameters[name] = known[name]
        for case in (
            *cases,
            *(spoiled(route, operation, known, dice) for _ in range(2 * EXAMPLES)),
        ):
            if isinstance(case.query, dict | None):
                case.query = (case.query or {}) | at_once(operation)
            if fault := fault_in(case, str(alone.base_url), token):
                faults.setdefault(operation["operationId"], fault)
    assert not faults, "\n\n".join(f"{name}: {fault}" for name, fault in faults.items())


def is_a_repeat(method, path, operation):
    """All kinds share their routes' code, so beyond two only the body of a PUT differs."""
    is_shared = re.search(
        r"_(versions?|draft)$|^(list|read|delete|roll_back)_", operation["operationId"]
    )
    others = ("calendars", "notifiers", "clusters", "containers", "functions", "nodes", "scripts")
    return bool(is_shared) and operation["tags"][0] in (*others, "declared-tables")


def generated(operation, mode):
    cases = []

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def collect(case):
        cases.append(case)

    with contextlib.suppress(
        Unsatisfiable, SkipTest
    ):  # an operation with no input has no wrong one
        collect()
    return cases


def spoiled(route, operation, known, dice):
    """The example with one odd value, which gets further than a request that is all random."""
    parameters = operation.get("parameters", ())
    path, query = (
        {
            p["name"]: known.get(p["name"], "a")
            for p in parameters
            if p["in"] == place and p.get("required")
        }
        for place in ("path", "query")
    )
    bodies = operation.get("requestBody", {}).get("content", {})
    body = copy.deepcopy(next((c.get("example") for k, c in bodies.items() if "json" in k), None))
    texts = [(path, name) for name in path] + [
        (query, each["name"]) for each in parameters if each["in"] == "query"
    ]
    if places := texts + list(places_in(body)) * 3:
        holder, key = dice.choice(places)
        odd = dice.choice(ODD)
        is_text = holder is path or holder is query
        holder[key] = (
            quote(str(odd), safe="") or "-" if holder is path else str(odd) if is_text else odd
        )
    content = {"body": body, "media_type": "application/json"} if body is not None else {}
    return route.Case(path_parameters=path, query=query, **content)


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def fault_in(case, url, token):
    headers = {"Authorization": f"Bearer {token}"}
    response = case.call(base_url=url, headers=headers, allow_redirects=False, timeout=60)
    # Schemathesis reads only one document of YAML, and an export holds several.
    unfit = [response_schema_conformance] * case.operation.path.endswith("/export")
    try:
        case.validate_response(response, checks=[each for each in CHECKS if each not in unfit])
    except FailureGroup as group:
        return "\n".join(map(str, (*group.exceptions, group.message)))[:1500]
    return None
