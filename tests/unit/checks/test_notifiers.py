import pytest

from headrace.definitions.catalog import mentions
from headrace.definitions.kinds.registry import from_body, to_body
from headrace.portability.inline_secrets import seal
from headrace.templates.render.renderer import Renderer
from tests.unit.definitions.samples import (
    EVERYTHING,
    catalog_of,
    definitions,
    headed,
    job,
    name_for,
    only_problem,
    workflow,
)
from tests.unit.templates.scopes import scope

CATALOG = catalog_of(EVERYTHING)


def notifier(url):
    return f"kind: Notifier\nname: n\nurl: '{url}'"


def test_no_alerts_and_the_workspaces_alerts_stay_apart_when_stored():
    for head, alerts in (("alerts: []", []), ("alerts:", None)):
        assert from_body(to_body(definitions(headed(head))[0])).alerts == alerts


@pytest.mark.parametrize(
    ("alert", "cause"),
    [
        ("{when: faild, notify: oncall}", 'Did you mean "failed"?'),
        ("{when: [], notify: oncall}", "must not be empty"),
        ("{notify: oncall}", 'needs "when"'),
        ("{when: late, notify: [oncall, oncal]}", 'does not exist. Did you mean "oncall"?'),
        ("failed", "must be a mapping"),
    ],
)
def test_a_bad_alert_is_refused_in_a_workflow_and_in_the_workspace(alert, cause):
    assert cause in only_problem(headed(f"alerts: [{alert}]"), CATALOG)
    assert cause in only_problem(f"kind: Workspace\ndefaults: {{alerts: [{alert}]}}", CATALOG)


@pytest.mark.parametrize(
    ("written", "start", "sent_to"),
    [
        ("https://hooks.example.com/T0/h00k?a=b%20c", "https://${secret.", None),
        ("mailto://etl:h00k%40@mail.example.com?to=a@example.com", "mailto://${secret.", None),
        ("${secret.whole}", "${secret.whole}", "slack://a/b/c"),
        (
            "mailto://h00k:${secret.smtp}@mail.example.com/x?to=a@example.com",
            "mailto://${secret.",
            "mailto://h00k:p%2Fw%40%23@mail.example.com/x?to=a@example.com",
        ),
    ],
)
def test_a_notifiers_url_is_stored_as_a_secret_and_comes_back_the_same(written, start, sent_to):
    [original] = definitions(notifier(written))
    stored, secrets = seal(original, name_for)
    assert stored.url.startswith(start) and "h00k" not in stored.url
    assert seal(stored, name_for) == (stored, {})
    assert secrets.keys() <= mentions(stored).secrets
    renderer = Renderer(scope(secrets={"whole": "slack://a/b/c", "smtp": "p/w@#", **secrets}))
    assert renderer.fields(stored).url == renderer.fields(original).url == (sent_to or written)


@pytest.mark.parametrize("url", ["hooks.example.com/h00k", "json://example.com/${h00k}"])
def test_a_bad_url_is_refused_without_being_shown(url):
    problem = only_problem(notifier(url))
    assert problem.startswith("f:3: ") and "h00k" not in problem


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("notifier: oncall", 'needs "subject", "text" or "attach"'),
        ("notifier: nobody, text: a", 'the notifier "nobody", which does not exist'),
        ("notifier: 'mailto://h00k', text: a", "needs the name of a notifier here"),
        ("notifier: oncall, text: '${nothing}'", "which is no parameter"),
        ("notifier: oncall, attach: [{job: one}]", 'Add "one" to its "after"'),
        ("notifier: oncall, attach: [{job: onee}]", 'Did you mean "one"?'),
        ("notifier: oncall, after: shell, attach: [{job: shell}]", "a bash job returns no table"),
        ("notifier: oncall, after: many, attach: [{job: many}]", "no single table"),
        (
            "notifier: oncall, attach: [{job: one, format: pdf}]",
            'of "attach" of job "n" must be csv',
        ),
    ],
)
def test_a_bad_notify_job_is_refused_on_its_line(keys, cause):
    jobs = f"""\
        - {{name: n, type: notify, {keys}}}
        - {{name: one, type: query, connection: warehouse, sql: select 1}}
        - {{name: many, type: query, connection: warehouse, sql: select 1, for_each: [1]}}
        - {{name: shell, type: bash, script: date}}"""
    problem = only_problem(workflow(jobs), CATALOG)
    assert problem.startswith("f:4: ") and cause in problem


def test_calendars_and_notifiers_are_mentioned_wherever_they_are_named():
    settings, *_, daily = definitions(EVERYTHING)
    assert mentions(settings).notifiers == mentions(daily).notifiers == {"oncall"}
    assert mentions(daily).calendars == {"office"}
    script = "echo #{Job.getCalendarPreviousNonWorkday( 'छुट्टी', 1, 'dd')}"
    text = job(f'script: "{script}"')
    assert mentions(*definitions(text)).calendars == {"छुट्टी"}
    assert 'reads the calendar "छुट्टी", which does not exist' in only_problem(text)
