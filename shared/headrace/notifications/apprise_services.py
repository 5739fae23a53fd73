"""Sends a message through Apprise: mail, Slack, Teams and the rest."""

# mypy: allow-untyped-calls

import re
from dataclasses import dataclass
from typing import Any

from apprise import Apprise, AppriseAsset, AppriseAttachment, NotifyFormat, OverflowMode
from apprise.attachment.memory import AttachMemory
from apprise.manager_plugins import NotificationManager
from apprise.plugins import url_to_dict
from apprise.plugins.base import NotifyBase

from headrace.notifications.apprise_log import AppriseLog
from headrace.notifications.messages import Message, NotifyError
from headrace.notifications.urls import WEB, refusal, refusal_of

BREAK = "\u200b"
IN_CHAT = re.compile(r"@(?=\S)|<(?=[!@#/A-Za-z])|\](?=[(:])")
CONTROLS = re.compile(r"[\s\x00-\x1f\x7f]+")

MAIL = ("mailto", "mailtos")
# These show text as it is, at any length.
VERBATIM = (*MAIL, "json", "jsons", "form", "forms", "xml", "xmls")
SCHEME = re.compile(r"([a-z0-9]{1,32})://", re.IGNORECASE)
SILENCE = 10.0  # Apprise's own 4 s are too few for a mail server that checks what it is given


@dataclass(frozen=True, slots=True)
class Service:
    scheme: str
    settings: dict[str, Any]


def service_for(url: str) -> Service | None:
    """None for a webhook."""
    if cause := refusal(url):
        raise NotifyError(f"the URL {cause}")
    if not (start := SCHEME.match(url)):
        raise NotifyError("the URL must start with a scheme, such as https:// or mailto://")
    scheme = start[1].lower()
    if scheme not in WEB and scheme not in NotificationManager():
        raise NotifyError(f"the URL starts with {scheme}://, which is no service that Apprise has")
    with AppriseLog():
        settings = url_to_dict(url)
    if not settings:
        if scheme in WEB:
            return None
        raise NotifyError(f"the URL is not in the form that {scheme}:// needs")
    # Apprise's reading of the URL is the one that counts.
    if cause := refusal_of(settings["schema"], settings.get("qsd", ())):
        raise NotifyError(f"the URL {cause}")
    return Service(settings["schema"], settings)


def send_through(service: Service, message: Message) -> None:
    subject, text = texts_for(service.scheme, message)
    with AppriseLog() as apprise_log:
        if (plugin := plugin_for(service)) is None:
            raise NotifyError(f"{service.scheme}:// needs a Python package that is not installed")
        if message.files and not takes_files(plugin):
            raise NotifyError(
                f"{plugin.service_name} cannot take attachments at this kind of address. "
                "Use a notifier that sends mail"
            )
        files = [AttachMemory(f.content, f.name, f.media_type) for f in message.files]
        sent = plugin.notify(
            title=subject,
            body=text,
            body_format=NotifyFormat.TEXT,
            attach=AppriseAttachment(files) if files else None,
            overflow=overflow_for(service, message),
        )
    apprise_log.raise_if_failed(sent)


def plugin_for(service: Service) -> NotifyBase | None:
    asset = AppriseAsset(
        app_id="Headrace", app_desc="Headrace", app_url="", image_url_mask="", image_url_logo=""
    )
    settings = {"cto": SILENCE, "rto": SILENCE, **service.settings}
    try:
        return Apprise.instantiate(settings, asset, suppress_exceptions=False)
    except (TypeError, ValueError) as error:
        raise NotifyError(f"the URL cannot be used: {error}") from None


def texts_for(scheme: str, message: Message) -> tuple[str, str]:
    subject = as_one_line(message.subject)
    text = message.text if message.text.strip() else subject  # Apprise sends nothing without one
    if scheme in MAIL:
        return for_mail_header(subject), text
    return (subject, text) if scheme in VERBATIM else (for_chat(subject), for_chat(text))


def takes_files(plugin: NotifyBase) -> bool:
    """Slack claims to in every mode, but only its bots can."""
    is_slack_hook = str(plugin.service_name) == "Slack" and getattr(plugin, "mode", "") != "bot"
    return bool(plugin.attachment_support) and not is_slack_hook


def overflow_for(service: Service, message: Message) -> OverflowMode | None:
    """A chat refuses a text that is too long, and Apprise's `truncate` drops files too."""
    if "overflow" in service.settings and not message.files:
        return None
    return OverflowMode.UPSTREAM if service.scheme in VERBATIM else OverflowMode.SPLIT


def for_chat(text: str) -> str:
    """Keep text from being read as a mention, a tag or a disguised link.

    Apprise escapes HTML and Markdown, but passes mentions on, and each chat has its own. A
    zero-width space breaks them all, and does not change what the reader sees.
    """
    return IN_CHAT.sub(rf"\g<0>{BREAK}", text)


def as_one_line(text: str) -> str:
    return CONTROLS.sub(" ", text).strip()


def for_mail_header(text: str) -> str:
    """A mail program would decode `=?utf-8?b?…?=` into other text."""
    return text.replace("=?", f"={BREAK}?")
