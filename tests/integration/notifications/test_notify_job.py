import io
import json

import openpyxl
import pytest

from headrace.results.csv_export import marks_in_words
from tests.support.api import bash, error_of, query, workflow
from tests.support.mail import files_of, text_of


@pytest.fixture(autouse=True)
def team(api, mail, warehouse):
    api.apply({"kind": "Notifier", "name": "team", "url": mail.url()})


def notify(*attached, **keys):
    attach = [{"job": name} for name in attached]
    fixed = {"name": "tell", "type": "notify", "notifier": "team", "after": list(attached)}
    return fixed | {"attach": attach} | keys


def test_tables_are_mailed_as_csv(api, mail):
    run = api.run_jobs(
        query("größe", """select 'a,"b"' as text, null as nothing, 1.50 as n, '=1+1' as formula"""),
        query("empty", "select 1 as one where false"),
        notify("größe", "empty", subject="Sales ${day}", text="First: ${jobs.größe.output}"),
        params={"day": "Monday"},
    )
    assert run["state"] == "succeeded", run["reason"]
    [message] = mail.received
    note = f"In größe.csv, {marks_in_words(1)}"
    assert (message["Subject"], text_of(message)) == ("Sales Monday", f'First: a,"b"\n\n{note}')
    assert files_of(message) == {
        "größe.csv": 'text,nothing,n,formula\r\n"a,""b""",,1.50,\'=1+1\r\n',
        "empty.csv": "one\r\n",
    }


def test_a_table_is_mailed_as_a_workbook(api, mail):
    rows = query("rows", "select 1.50 as n, '=1+1' as formula")
    api.run_jobs(rows, notify("rows", attach=[{"job": "rows", "format": "xlsx"}]))
    [file] = mail.received[0].iter_attachments()
    sheet = openpyxl.load_workbook(io.BytesIO(file.get_payload(decode=True))).active
    assert file.get_filename() == "rows.xlsx"
    assert list(sheet.values) == [("n", "formula"), (1.5, "=1+1")]


def test_a_table_too_large_for_a_message_arrives_whole(api, mail):
    rows = query("rows", "select n, md5(n::text) from generate_series(1, 30000) n", limit=30000)
    run = api.run_jobs(rows, notify("rows"))
    [message] = mail.received
    downloaded = api.get(f"runs/{run['id']}/jobs/rows/result", params={"format": "csv"}).text
    assert files_of(message) == {"rows.csv": downloaded} and downloaded.count("\n") == 30001
    assert message["Subject"] == "w"


def test_the_rows_that_failed_a_check_can_be_mailed(api, mail):
    check = query("bad", "select 7 as id", fail_if="#{${jobs.bad.output} != null}")
    api.run_jobs(check, notify("bad", when="failed"))
    assert files_of(mail.received[0]) == {"bad.csv": "id\r\n7\r\n"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (query("q", "select generate_series(1, 3)", limit=2), '"q" is truncated at 2 rows'),
        (query("q", "select broken"), '"q" returned no table'),
        (query("q", "select repeat('x', 1 << 20) from generate_series(1, 17)"), "16 MiB"),
    ],
)
def test_a_table_that_cannot_go_whole_fails_the_job_and_nothing_is_sent(api, mail, source, cause):
    assert cause in error_of(api.run_jobs(source, notify("q", when="finished")), "tell")
    assert not mail.received


def test_a_webhook_takes_a_message_but_no_attachment(api, site):
    api.apply({"kind": "Notifier", "name": "hook", "url": site.on("/hook", (200, ""))})
    run = api.run_jobs(query("q", "select 1"), notify("q", notifier="hook"))
    assert "cannot take attachments" in error_of(run, "tell") and not site.seen
    run = api.run_jobs(notify(notifier="hook", subject="s", text="t"))
    facts = {"workflow": "w", "run": run["id"], "job": "tell"}
    assert json.loads(site.seen[0].body) == {"subject": "s", "text": "t", **facts}


def test_outside_text_adds_no_header_and_picks_no_notifier(api, mail):
    api.apply(workflow(notify(subject="${s}"), params={"s": {}}))
    api.run(params={"s": "hi\r\nBcc: x@example.com"})
    assert mail.received[0]["Subject"] == "hi Bcc: x@example.com"
    assert mail.recipients == ["team@example.com"]
    run = api.run_jobs(
        bash("a", "echo team"), notify(notifier="${jobs.a.output}", after="a", text="t")
    )
    assert "choices" in error_of(run, "tell") and len(mail.received) == 1
