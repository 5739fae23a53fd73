"""Reads Apprise's log to learn why a message failed, since Apprise returns only yes or no."""

import logging
import re
import smtplib
import sys
from typing import Self

from headrace.notifications.failure_causes import root_cause, smtp_refusal
from headrace.notifications.messages import NotifyError

# It answers yes although it has left out a recipient or a file.
LEFT_OUT = re.compile(r"(?i)dropped|attachment")
# A service's own word for what it refuses, such as Slack's `channel_not_found`.
ERROR_CODE = re.compile(r"""(?:\nb'|"error": ?")([a-z]+(?:_[a-z]+)+)(?:'$|")""")
PERMANENT = 500


class AppriseLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._logger = logging.getLogger("apprise")
        self._warnings: list[str] = []
        self._causes: list[str] = []
        self._codes: list[str] = []
        self._mailed = False
        self._may_pass = False

    def __enter__(self) -> Self:
        self._logger.setLevel(logging.DEBUG)
        self._logger.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._logger.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        said = str(record.msg)
        match record.args:
            case (_, int(code), answer) if said.startswith("SMTP recipient"):
                self._mailed = True  # to the other recipients
                self._refused(code, answer if isinstance(answer, bytes) else str(answer))
            case _ if said.startswith("Response Details"):
                self._codes += ERROR_CODE.findall(record.getMessage())[:1]
            case _ if said.startswith("Sent Email"):
                self._mailed = True
            case _ if "Exception" in said and (error := sys.exception()):
                self._caught(error)
            case _ if record.levelno in (logging.WARNING, logging.ERROR):
                self._warnings.append(record.getMessage())

    def raise_if_failed(self, sent: bool) -> None:
        if sent:
            if left_out := [text for text in self._warnings if LEFT_OUT.search(text)]:
                raise NotifyError(f"it was sent only in part: {joined(left_out)}", final=True)
            return
        cause = joined(self._causes or self._warnings) or "the service did not take it"
        if self._codes:
            cause += f" ({self._codes[0]})"
        if self._mailed:
            raise NotifyError(f"it was sent only in part: {cause}", final=not self._may_pass)
        raise NotifyError(cause)

    def _caught(self, error: BaseException) -> None:
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            for code, answer in error.recipients.values():
                self._refused(code, answer)
        else:
            self._may_pass = True
            self._causes.append(root_cause(error))

    def _refused(self, code: int, answer: bytes | str) -> None:
        self._may_pass |= code < PERMANENT
        self._causes.append(smtp_refusal(code, answer))


def joined(texts: list[str]) -> str:
    return "; ".join(dict.fromkeys(text.strip().removesuffix(".") for text in texts))
