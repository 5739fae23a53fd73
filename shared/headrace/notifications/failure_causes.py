"""Says briefly why a message was not sent, without any part of the URL."""

import re
import smtplib
import socket
import ssl
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote, unquote_plus

MASK = "***"
LONGEST_CAUSE = 500
# Shorter parts of a path or query are such as `v1` and `no`, which also occur in plain speech.
SHORTEST_PART = 4
SHORTEST_FRAGMENT = 8
LOGIN = re.compile(r"://([^/?#]*)@")
PASSWORD_OPTION = re.compile(r"(?i)[?&;]pass(?:word)?=([^&;]+)")
OPTION_NAME = re.compile(r"[?&;][\w.+:-]+=")


def root_cause(error: BaseException) -> str:
    """Libraries wrap what the system or the server said, and add the URL to it."""
    for link in chain(error):
        match link:
            case smtplib.SMTPResponseException():
                return smtp_refusal(link.smtp_code, link.smtp_error)
            case TimeoutError():
                return "the server did not answer in time"
            case socket.gaierror():
                return f"the server's name cannot be resolved ({link.strerror})"
            case ssl.SSLCertVerificationError():
                return f"the server's certificate is not trusted ({link.verify_message})"
            case OSError(strerror=str(said)):
                return said
    return str(link) or type(link).__name__


def chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def smtp_refusal(code: int, said: bytes | str) -> str:
    text = said if isinstance(said, str) else said.decode(errors="replace")
    return f"the mail server answered {code} {text}"


def without_secrets(cause: str, url: str) -> str:
    """Any part of the URL may be the secret: for many services, even the host is a token."""
    forms = {form for part in parts_of(url) for form in spellings(part) if form.strip()}
    for form in sorted(forms, key=len, reverse=True):
        pattern = re.escape(form)
        if len(form) < SHORTEST_FRAGMENT:
            pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
        cause = re.sub(pattern, MASK, cause, flags=re.IGNORECASE)
    return " ".join(cause.split()).replace("\0", "")[:LONGEST_CAUSE]


def parts_of(url: str) -> Iterator[str]:
    for login in LOGIN.findall(url):
        yield from login.split(":", 1)
    yield from PASSWORD_OPTION.findall(url)
    rest = OPTION_NAME.sub("/", url.partition("://")[2] or url)
    yield from (part for part in re.split(r"[/?&;#,]", rest) if len(part) >= SHORTEST_PART)
    yield from (part for part in re.split(r"[/?&;#,:@]", rest) if len(part) >= SHORTEST_FRAGMENT)
    yield from re.findall(rf"[^\W_]{{{SHORTEST_FRAGMENT},}}", unquote(rest))


def spellings(part: str) -> set[str]:
    plain = unquote(part)
    return {part, plain, unquote_plus(part), quote(plain, safe=""), quote_plus(plain)}
