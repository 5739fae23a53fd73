from tests.support.api import bash, ok
from tests.support.mail import MailServer
from tests.support.waiting import eventually


def test_an_alert_is_sent_again_when_its_supervisor_dies_while_sending(stack, api):
    with MailServer() as mail:
        mail.open()
        mail.refusals["team@example.com"] = "hang"
        api.apply({"kind": "Notifier", "name": "team", "url": mail.url()})
        run = api.run_jobs(bash("a"), alerts=[{"when": "succeeded", "notify": "team"}])
        eventually(lambda: mail.waiting)
        stack.kill("supervisor")
        mail.refusals.clear()
        # Its claim runs out.
        stack.sql(
            "update alerts set due_at = due_at - '50s'::interval where run_id = %s", run["id"]
        )
        eventually(lambda: ok(api.get("alerts"))["items"][0]["state"] == "sent")
        assert [message["Subject"] for message in mail.received] == ["w succeeded"]
