"""Whose work a draft holds, in words."""

from headrace_cli.api.client import Json


def authors_of(draft: Json) -> str:
    return " and ".join(each["name"] for each in draft["authors"])
