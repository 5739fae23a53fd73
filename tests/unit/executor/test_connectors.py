import pytest

from headrace.definitions.kinds.connection import Connection
from headrace_executor.output.cells import reader_for
from headrace_executor.python_env.indexes import uv_options, uv_variables
from headrace_executor.runtime.connection_urls import full_url


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        ({"url": "postgresql://db/dw"}, "postgresql://db/dw"),
        (
            {"url": "postgresql://etl@db/dw", "password": "p@/ß"},
            "postgresql://etl:p%40%2F%C3%9F@db/dw",
        ),
        (
            {"url": "postgresql://a:x%40y@h1:1,h2:2/dw", "user": "b"},
            "postgresql://b:x%40y@h1:1,h2:2/dw",
        ),
        ({"url": "redis://[::1]:6379", "password": "x"}, "redis://:x@[::1]:6379"),
        ({"url": "s3://lake/?a=1&b=2", "options": {"b": "x y"}}, "s3://lake/?a=1&b=x%20y"),
        ({"url": "https://host/@me"}, "https://host/@me"),
    ],
)
def test_a_connection_folds_into_one_url(fields, url):
    assert full_url(Connection(kind="Connection", name="c", **fields)) == url


@pytest.mark.parametrize(
    ("kind", "text", "cell"),
    [
        ("json", '{"a": [1, 1.5, null]}', {"a": [1, 1.5, None]}),
        ("json", "[0.10000000000000000001, 1e999]", ["0.10000000000000000001", "1e999"]),
        ("json", "[99999999999999999999]", ["99999999999999999999"]),
        ("json", '"\\u0000"', '"\\u0000"'),
        ("json", '"\\ud800"', '"\\ud800"'),
        ("json", '[{"a": 1, "a": 2}]', '[{"a": 1, "a": 2}]'),
        ("json", "[" * 300 + "]" * 300, "[" * 300 + "]" * 300),
        ("text[]", '{a,"b,\\"}",NULL,"NULL",""}', ["a", 'b,"}', None, "NULL", ""]),
        ("int4[]", "[0:1][1:1]={{1},{2}}", [[1], [2]]),
        ("timestamptz", "2024-01-02 03:04:05.6+05:30", "2024-01-02T03:04:05.6+05:30"),
        ("timestamp", "0044-03-15 00:00:00 BC", "0044-03-15 00:00:00 BC"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_cell_loses_nothing(kind, text, cell):
    assert reader_for(kind)(text) == cell


def test_uv_is_given_the_settings_of_pip_and_nothing_of_headrace(tmp_path):
    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = https://a.example\nfind_links =\n /one\n /two\nno-index = true"
    )
    environment = {
        "PIP_CONFIG_FILE": str(tmp_path / "pip.conf"),
        "PIP_INDEX_URL": "https://b.example",
        "https_proxy": "http://proxy.example",
        "UV_CACHE_DIR": "/private",
        "HEADRACE_BROKER_URL": "amqp://secret",
    }
    variables = uv_variables(environment)
    assert variables["UV_INDEX_URL"] == "https://b.example"
    assert variables["UV_FIND_LINKS"] == "/one,/two"
    assert variables["https_proxy"] == "http://proxy.example"
    assert not {"UV_CACHE_DIR", "HEADRACE_BROKER_URL"} & variables.keys()
    assert uv_options(environment) == ["--no-index"]
