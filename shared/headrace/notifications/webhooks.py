"""Posts a message as JSON, to exactly the URL that was given."""

import httpx

from headrace.certificates import trusted_certificates
from headrace.notifications.messages import Message, NotifyError

TIMEOUT = 10.0


def post(url: str, message: Message) -> None:
    if message.files:
        raise NotifyError("a webhook cannot take attachments. Use a notifier that sends mail")
    body = {"subject": message.subject, "text": message.text, **message.facts}
    trust = trusted_certificates()
    try:
        # The answer is never read: it may be endless, and may come from inside the network.
        with httpx.stream("POST", url, json=body, timeout=TIMEOUT, verify=trust) as answer:
            status = f"{answer.status_code} {answer.reason_phrase}".strip()
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise NotifyError("the URL is not a valid web address") from None
    if answer.has_redirect_location:
        raise NotifyError(f"the server answered {status}. Give the URL that it redirects to")
    if not answer.is_success:
        raise NotifyError(f"the server answered {status}")
