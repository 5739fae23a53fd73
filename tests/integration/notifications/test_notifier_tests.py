"""A notifier is tested before an alert depends on it, and one that cannot work is not saved."""

import json

from tests.integration.cli.shell import Headrace
from tests.support.api import ok
from tests.support.mail import text_of
from tests.support.people import refusal, service


def notifier(name, url):
    return {"kind": "Notifier", "name": name, "url": url}


def test_a_notifier_is_tested_whether_it_is_saved_or_not(api, stack, site, mail, tmp_path):
    api.secret("key", "h00k-s3cret")
    api.apply(notifier("down", site.on("/down", (500, "")) + "?key=${secret.key}"))
    with Headrace(tmp_path, url=api.url, token=api.token, workspace=api.workspace) as headrace:
        headrace.write("team.yaml", notifier("team", mail.url()))
        assert "took a test" in headrace("notifier", "test", "team", "--file", "team.yaml").stdout
        assert "answered 500" in headrace.refusal("notifier", "test", "down", status=1)
    assert 'admin is testing the notifier "team"' in text_of(*mail.received)
    assert [seen.path for seen in site.seen] == ["/down?key=h00k-s3cret"]
    assert api.get("notifiers/team").status_code == 404
    assert ok(api.get("alerts"))["items"] == []

    api.secret("local", "syslog://h00k")
    guarded = ok(api.post("notifiers/test", json={"url": "${secret.local}"}))
    assert "acts on the machine that sends" in guarded["error"]

    limited = service(api, "bob", "editor", ["secret/other"])
    assert "not limited" in refusal(limited.post("notifiers/test", json={"url": site.url}))
    assert service(api, "eve", "operator").post("notifiers/down/test").status_code == 403
    audit = ok(api.get("audit", params={"action": "notifier.test"}))["items"]
    assert len(audit) == 5 and "h00k" not in json.dumps(audit)


def test_a_url_that_cannot_work_is_refused_and_a_stored_one_says_what_to_change(api, stack):
    for url, cause in (("htp://h00k", "no service"), ("slack://h00k", "cannot work")):
        answer = api.try_apply(notifier("n", url))
        assert answer.status_code == 422 and cause in answer.text and "h00k" not in answer.text
    assert api.get("notifiers/n").status_code == 404

    api.apply(notifier("n", "http://hooks.example/h00k"))
    stack.sql(
        "insert into versions (definition_id, number, body, run_as, created_by) "
        "select definition_id, 2, replace(body::text, 'http:', 'htp:')::json, run_as, created_by "
        "from versions where body::text like %s",
        f"%{ok(api.get('notifiers/n'))['url']}%",
    )
    stack.sql(
        "update definitions d set version_id = v.id from versions v "
        "where v.definition_id = d.id and v.body::text like %s",
        "%htp://%",
    )
    url = ok(api.get("notifiers/n"))["url"]
    assert url.startswith("htp://") and "htp://" in api.get("export").text
    [problem] = ok(api.post("check?kind=Notifier", json=notifier("n", url)))["problems"]
    assert problem["path"] == ["url"] and 'Did you mean "http://"?' in problem["message"]
