"""Keeps text from being read as a mention, a tag or a disguised link.

Apprise escapes HTML and Markdown, but passes mentions on, and each chat has its own. A space of no
width breaks them all, and leaves what the reader sees as it was.
"""

import re

BREAK = "\u200b"
IN_CHAT = re.compile(r"@(?=\S)|<(?=[!@#/A-Za-z])|\](?=[(:])")
CONTROLS = re.compile(r"[\s\x00-\x1f\x7f]+")


def for_chat(text: str) -> str:
    return IN_CHAT.sub(rf"\g<0>{BREAK}", text)


def as_one_line(text: str) -> str:
    return CONTROLS.sub(" ", text).strip()


def for_mail_header(text: str) -> str:
    """A mail program would decode `=?utf-8?b?…?=` into other text."""
    return text.replace("=?", f"={BREAK}?")
