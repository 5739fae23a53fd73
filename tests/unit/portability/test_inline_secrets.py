import json
from datetime import UTC, datetime

import pytest

from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import Language
from headrace.definitions.kinds.registry import to_body
from headrace.definitions.parsing.documents import Document
from headrace.definitions.sections.parameters import Parameter
from headrace.portability.inline_secrets import seal
from headrace.templates.pieces import TemplateError
from headrace.templates.render.renderer import Renderer
from headrace.templates.scope import Given, Layers, Scope
from tests.unit.definitions.samples import catalog_of, definitions, job, name_for, workflow


def connection(keys):
    url = "" if keys.startswith("url") else "url: https://h\n"
    return definitions(f"kind: Connection\nname: c\n{url}{keys}")[0]


def renderer(secrets, **layers):
    return Renderer(
        Scope(
            workspace_id="1",
            workflow="w",
            workflow_id="1",
            plan_time=datetime(2027, 1, 4, tzinfo=UTC),
            secrets={"mine": "m", **secrets},
            params=Layers(**layers),
        )
    )


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ("password: hunter2", ["hunter2"]),
        ("password: a$${hunter2}", ["a${hunter2}"]),
        ("password: hunter2${secret.mine}tail", ["hunter2", "tail"]),
        ("token: ${secret.mine}:hunter2", [":hunter2"]),
        ("url: postgresql://u:hunter2%40%2F@h/d", ["hunter2@/"]),
        ("url: redis://:hunter2@h", ["hunter2"]),
        ("url: jdbc:mysql://h/d?user=u&password=hunter2%26&ssl=1", ["hunter2&"]),
        ("url: https://u:hunter2@h/?api_key=k3y#top", ["hunter2", "k3y"]),
        ("options: {sslpassword: hunter2, sslmode: require}", ["hunter2"]),
        ("headers: {Authorization: Bearer hunter2, Accept: text/csv}", ["hunter2"]),
        ("headers: {X-Api-Key: hunter2}", ["hunter2"]),
    ],
)
def test_a_sealed_connection_holds_no_secret_and_renders_as_it_was_written(keys, values):
    written = connection(keys)
    sealed, secrets = seal(written, name_for)
    assert list(secrets.values()) == values
    assert not any(value in json.dumps(to_body(sealed)) for value in values)
    assert renderer(secrets).fields(sealed) == renderer({}).fields(written)
    assert seal(sealed, name_for) == (sealed, {})


@pytest.mark.parametrize(
    ("requirement", "values"),
    [
        ("a @ git+https://me:hunter2%40@h/a.git@v1#egg=a", ["hunter2@"]),
        ("git+https://ghp_0123456789abcdef@h/a.git", ["ghp_0123456789abcdef"]),
        ("git+https://ghp_0123456789abcdef:x-oauth-basic@h/a", ["ghp_0123456789abcdef"]),
        ("git+https://ghp_0123456789abcdef:x@h/a", ["ghp_0123456789abcdef"]),
        ("git+https://gitlab+deploy-token-1:hunter2@h/a", ["hunter2"]),
        ("a[b] @ https://h/a.whl?v=1&private_token=hunter2%2B ; os_name == 'posix'", ["hunter2+"]),
        ("--extra-index-url https://me:hunter2@h/simple", ["hunter2"]),
        ("git+https://me:${secret.mine}@h/a.git", []),
        ("git+https://me@h/a.git@0123456789abcdef01", []),
        ("git+ssh://git@h/a.git", []),
        ("a==${secret.mine}", []),
    ],
)
def test_a_login_in_a_requirement_is_sealed_and_renders_as_it_was_written(requirement, values):
    keys = {"name": "j", "type": "python", "script": "pass", "requirements": ["b", requirement]}
    [written] = definitions(json.dumps({"kind": "Workflow", "name": "w", "jobs": [keys]}))
    sealed, secrets = seal(written, name_for)
    assert list(secrets.values()) == values
    assert renderer(secrets).fields(sealed.jobs[0]) == renderer({}).fields(written.jobs[0])
    assert seal(sealed, name_for) == (sealed, {})


def test_no_value_from_outside_chooses_a_requirement():
    outside = renderer({}, input={"version": Given(text="1")}, workflow={"version": Parameter()})
    with pytest.raises(TemplateError, match="comes from outside"):
        outside.render("a==${version}", Language.REQUIREMENT)


def test_a_password_with_a_bare_at_sign_is_sealed_whole():
    _, secrets = seal(connection("url: postgresql://me@corp:p@ss:w@h/d"), name_for)
    assert list(secrets.values()) == ["p@ss:w"]


@pytest.mark.parametrize(
    "keys",
    [
        "password: ${secret.mine}",
        "password: ''",
        "token: ${secret.mine}:${{ secret.mine }}",
        "url: postgresql://u:${secret.mine}@h:5432/d?sslkey=/a/b",
        "url: https://h:8080/a@b",
        "headers: {Authorization: 'Bearer ${secret.mine}', Idempotency-Key: a}",
    ],
)
def test_references_and_what_is_not_secret_are_left_alone(keys):
    assert seal(connection(keys), name_for) == (connection(keys), {})


def test_masked_parameters_keep_their_values_and_types():
    params = """\
        params:
          key: {value: hunter2, masked: true}
          pin: {value: 4711, masked: true, type: number}
          twice: {value: "${pin} * 2", masked: true, type: number}
        """
    [written] = definitions(workflow("- {name: j, type: bash, script: a}", params))
    sealed, secrets = seal(written, name_for)
    assert list(secrets.values()) == ["hunter2", "4711"]
    values = renderer(secrets, workflow=sealed.params)
    assert [values.parameter(name).data for name in sealed.params] == ["hunter2", 4711, 9422]
    assert check([Document(sealed, "f")], Catalog(secrets=secrets)) == []


def test_a_jobs_value_for_a_masked_parameter_of_its_script_is_sealed():
    script = "kind: Script\nname: s\nlanguage: bash\ntext: a\nparams: {k: {masked: true}, n: 1}"
    [written] = definitions(job("use: s\nparams: {k: hunter2, n: 2}"))
    sealed, secrets = seal(written, name_for, catalog_of(script))
    name = name_for("Workflow/w/jobs.j.params.k", "hunter2")
    assert secrets == {name: "hunter2"}
    assert sealed.jobs[0].params == {"k": f"${{secret.{name}}}", "n": "2"}


def test_the_credentials_of_a_request_are_sealed():
    [written] = definitions(
        job("url: https://u:one@h\nheaders: {authorization: Basic two}", "http")
    )
    assert list(seal(written, name_for)[1].values()) == ["one", "two"]


def test_a_password_in_the_url_of_a_poll_is_sealed():
    [written] = definitions(job("url: https://h\npoll: {url: 'https://u:one@h', until: x}", "http"))
    sealed, secrets = seal(written, name_for)
    assert list(secrets.values()) == ["one"]
    assert "one@" not in json.dumps(to_body(sealed))
    assert renderer(secrets).render(sealed.jobs[0].poll.url, Language.URL) == "https://u:one@h"


def test_under_the_dlf_format_a_plain_reference_is_part_of_the_password():
    catalog = catalog_of("kind: Workspace\nvariable_format: ${dlf.}")
    assert list(seal(connection("password: a${b}"), name_for, catalog)[1].values()) == ["a${b}"]
