import re

import pytest

from docs.generate import DOCS, SERVICES, settings_table
from headrace.service.settings import ExecutorSettings, SettingsError, read_settings


def test_the_table_of_settings_is_current():
    assert settings_table() in (DOCS / "reference/settings.md").read_text(), (
        "run: python docs/generate.py"
    )


def test_every_setting_has_a_docstring():
    fields = (each for model in SERVICES.values() for each in model.model_fields.items())
    assert [name for name, field in fields if not field.description] == []


def test_every_variable_that_the_code_reads_is_in_the_table():
    sources = (
        path
        for folder in ("shared", "services")
        for path in DOCS.parent.glob(f"{folder}/h*/**/*.py")
    )
    reading = re.compile(r'environ(?:\.get\(|\[)"(HEADRACE_\w+)"')
    read = {name for path in sources for name in reading.findall(path.read_text())}
    assert "HEADRACE_DATA" in read
    table = settings_table()
    assert [name for name in read if f"| `{name}` |" not in table] == []


@pytest.mark.parametrize(
    ("url", "authority", "error"),
    [
        ("mq:5672", "", "HEADRACE_BROKER_URL: is not an amqp:// or amqps:// URL"),
        ("amqp://u:hunter2@mq", __file__, "HEADRACE_BROKER_URL: must begin with amqps://"),
        ("amqps://u:hunter2@mq", "/no/such.pem", "HEADRACE_BROKER_CA: Path does not point to a"),
    ],
)
def test_a_broker_that_would_not_be_verified_as_asked_is_refused(
    monkeypatch, url, authority, error
):
    monkeypatch.setenv("HEADRACE_BROKER_URL", url)
    monkeypatch.setenv("HEADRACE_BROKER_CA", authority)
    with pytest.raises(SettingsError, match=error) as refusal:
        read_settings(ExecutorSettings)
    assert "hunter2" not in str(refusal.value)
