import asyncio
import json
import subprocess
import sys

import psutil
import pytest
from apprise.plugins.slack import NotifySlack

from headrace.notifications import sender as sending
from headrace.notifications.child_process import send as send_here
from headrace.notifications.messages import File, Message, NotifyError, check_answer, write_request
from headrace.notifications.sender import Sender
from tests.support.mail import MailServer, files_of, text_of

HELLO = Message("Hello", "A line")
TABLE = File("größe.csv", "text/csv", "a,b\r\n1,é\r\n".encode())
TOKEN = "t0ken-Zq9xw7"
SLACK = "https://hooks.slack.com/services/T000/B000/Zq9xw7Zq9xw7"


@pytest.fixture(scope="module")
def send():
    with asyncio.Runner() as runner:
        sender = Sender()
        yield lambda url, message=HELLO, seconds=30: runner.run(sender.send(url, message, seconds))
        runner.run(sender.__aexit__())


@pytest.fixture
def slack(site, monkeypatch):
    """Slack's address is fixed in Apprise, so these tests send from their own process."""
    monkeypatch.setattr(NotifySlack, "webhook_url", site.url)
    site.otherwise = (200, "ok")
    return site


def failure(send, *arguments, **options):
    with pytest.raises(NotifyError) as raised:
        send(*arguments, **options)
    return raised.value


def children_that_send():
    children = psutil.Process().children()
    return {child.pid for child in children if sending.CHILD_COMMAND[-1] in child.cmdline()}


def test_mail_arrives_with_its_text_and_files(send, mail):
    send(mail.url(), Message("Größe", "<b>bold</b> @here\n.\nend", [TABLE]))
    [message] = mail.received
    assert message["Subject"] == "Größe"
    assert message.get_body().get_content_type() == "text/plain"
    assert text_of(message) == "<b>bold</b> @here\n.\nend"
    assert files_of(message) == {"größe.csv": "a,b\r\n1,é\r\n"}


def test_a_long_text_is_one_mail_and_a_subject_is_enough(send, mail):
    send(mail.url(), Message("Long", "word " * 20_000 + "end"))
    send(mail.url(), Message("Only this", ""))
    assert [len(text_of(message)) for message in mail.received] == [100_003, len("Only this")]


def test_html_mail_shows_tags_as_text(send, mail):
    send(mail.url() + "&format=html", Message("s", "<img src=x>"))
    assert "<img" not in text_of(mail.received[0])


@pytest.mark.parametrize("subject", ["a\r\nBcc: x@example.com", "=?utf-8?q?a=0ABcc:_x?=", "a\0b"])
def test_a_subject_adds_no_header(send, mail, subject):
    send(mail.url(), Message(subject, "text"))
    [message] = mail.received
    assert mail.recipients == ["team@example.com"] and "Bcc" not in message
    assert message["Subject"].replace("\u200b", "") == " ".join(subject.replace("\0", " ").split())


@pytest.mark.parametrize(
    "target", ["/a//b/", "/hooks/x%2Fy%7e?b=2&a=1&a=%20+&empty", "/notify/x?template=t&format=html"]
)
def test_a_webhook_gets_json_at_exactly_its_path_and_query(send, site, target):
    site.otherwise = (204, "")
    send(site.url + target, Message("s", "<!channel> é", facts={"run": None}))
    [seen] = site.seen
    assert (seen.method, seen.path) == ("POST", target)
    assert seen.headers["Content-Type"] == "application/json"
    assert json.loads(seen.body) == {"subject": "s", "text": "<!channel> é", "run": None}


def test_a_login_in_a_webhooks_url_is_sent_as_basic_auth(send, site):
    send(site.on("/", (200, "")).replace("//", "//me:p%40ss@"))
    assert site.seen[0].headers["Authorization"] == "Basic bWU6cEBzcw=="


@pytest.mark.parametrize("options", ["", "?blocks=yes", "?format=markdown"])
def test_slack_acts_on_no_markup(slack, options):
    markup = "<!channel> <@U1> <http://x|y> @here"
    send_here(SLACK + options, Message(markup, markup))
    body = json.dumps(json.loads(slack.seen[0].body), ensure_ascii=False)
    assert "channel" in body
    assert not any(live in body for live in ("<!", "<@", "<http", "@here"))


def test_a_chat_shows_mentions_and_links_as_they_were_typed(send, site):
    site.otherwise = (200, "")
    send(site.url.replace("http", "mmost") + "/token", Message("", "@all [bank](http://x)"))
    text = json.loads(site.seen[0].body)["text"]
    assert "@all" not in text and "](" not in text
    assert text.replace("\u200b", "") == "@all [bank](http://x)"


def test_slacks_own_word_for_a_refusal_is_given(slack):
    slack.otherwise = (404, "channel_not_found")
    cause = str(failure(send_here, SLACK, HELLO))
    assert "404" in cause and "channel_not_found" in cause


def test_files_are_never_left_out_in_silence(send, slack):
    with_file = Message("s", "t", [TABLE])
    chat = slack.url.replace("http", "gotify") + "/token"
    for how, url in ((send_here, SLACK), (send, slack.url), (send, chat)):
        assert "cannot take attachments" in str(failure(how, url, with_file))
    assert not slack.seen


@pytest.mark.parametrize("scheme", ["http", "json", "mailto"])
def test_a_refused_connection_is_named(send, scheme):
    with MailServer() as closed:
        url = f"{scheme}://me:{TOKEN}@127.0.0.1:{closed.port}/a@example.com?from=b@example.com"
        assert str(failure(send, url)) == "Connection refused"


@pytest.mark.parametrize("scheme", ["http", "json"])
def test_a_bad_status_is_named_without_what_the_server_echoes(send, site, scheme):
    url = site.on(f"/{TOKEN}", (503, f"no {TOKEN}")).replace("http", scheme)
    cause = str(failure(send, url))
    assert "503" in cause and TOKEN not in cause


def test_a_redirect_is_not_taken_for_success(send, site):
    cause = failure(send, site.on("/old", (302, "", {"Location": "/new"})))
    assert "302" in str(cause) and len(site.seen) == 1


def test_a_mail_servers_refusal_is_given_without_parts_of_the_url(send, mail):
    mail.refusals[f"{TOKEN}@example.com"] = f"550 no mailbox {TOKEN}@example.com"
    error = failure(send, mail.url(f"{TOKEN}@example.com"))
    assert (str(error), error.final) == ("the mail server answered 550 no mailbox ***", False)


@pytest.mark.parametrize("more", [",gone@example.com", "&cc=gone@example.com"])
@pytest.mark.parametrize(("answer", "final"), [("550 unknown", True), ("450 later", False)])
def test_mail_that_reached_all_who_exist_is_not_to_be_repeated(send, mail, more, answer, final):
    mail.refusals["gone@example.com"] = answer
    error = failure(send, mail.url() + more)
    assert str(error) == f"it was sent only in part: the mail server answered {answer}"
    assert error.final is final and mail.recipients == ["team@example.com"]


def test_a_recipient_that_is_no_address_is_reported(send, mail):
    error = failure(send, mail.url().replace("?", "/nobody?"))
    assert "invalid To email" in str(error) and error.final


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (f"slak://{TOKEN}", "slak://, which is no service"),
        (TOKEN, "must start with a scheme"),
        (f"http://127.0.0.1:{TOKEN}/", "not a valid web address"),
        (f"json://127.0.0.1:{TOKEN}/", "not in the form that json:// needs"),
        (f"mailto://127.0.0.1:{{port}}?mode={TOKEN}", "secure mode specified (***) is invalid"),
        ("mailto://127.0.0.1:{port}?PGP%70ub={folder}/key", "reads a file"),
    ],
)
def test_a_bad_url_is_explained_without_being_shown(send, mail, tmp_path, url, cause):
    said = str(failure(send, url.format(port=mail.port, folder=tmp_path)))
    assert cause in said and TOKEN.lower() not in said.lower()


def test_a_server_that_never_answers_is_given_up_and_the_next_message_goes(send, site, mail):
    assert "not sent within 1 s" in str(failure(send, site.on("/", "hang"), seconds=1))
    send(mail.url())
    assert len(mail.received) == 1


def test_a_sending_process_is_used_again_and_leaves_when_it_is_idle(site, monkeypatch):
    monkeypatch.setattr(sending, "IDLE", 0.1)
    url, before = site.on("/", (200, "")), children_that_send()

    async def story():
        async with Sender() as sender, asyncio.timeout(60):
            await sender.send(url, HELLO, 30)
            await sender.send(url, HELLO, 30)
            while children_that_send() - before:
                await asyncio.sleep(0.05)

    started = []
    start = sending.start_child
    monkeypatch.setattr(sending, "start_child", lambda: started.append(1) or start())
    asyncio.run(story())
    assert (len(started), len(site.seen)) == (1, 2)


def test_a_sending_process_inherits_no_secret(monkeypatch):
    monkeypatch.setenv("HEADRACE_KEY", TOKEN)
    assert TOKEN not in sending.child_environment().values()


def test_no_service_loads_apprise():
    modules = "headrace_supervisor.main, headrace_executor.jobs.notify, headrace.checks.validation"
    script = f"import sys, {modules}; print('apprise' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(
    "url", ["http://0xa9fe0707/hook", "json://2851997447", "mailto://a:b@169.254.1799?to=a@b.test"]
)
def test_a_link_local_address_is_refused_however_it_is_spelt(url):
    """The process gets no network here, so only the refusal's words can differ."""
    alone = ["unshare", "--map-root-user", "--net", *sending.CHILD_COMMAND]
    request = write_request(url, HELLO, 30).encode()
    answer = subprocess.run(alone, input=request, capture_output=True, check=True).stdout
    assert "link-local" in str(failure(check_answer, answer))


@pytest.mark.parametrize("host", ["169.254.7.7", "u:p@[fe80::7%25eth0]:80", "[::ffff:169.254.7.7]"])
def test_apply_refuses_a_link_local_address(api, host):
    answer = api.try_apply({"kind": "Notifier", "name": "n", "url": f"https://{host}/hook"})
    assert (answer.status_code, "link-local" in answer.text) == (422, True)
