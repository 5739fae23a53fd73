"""Turns the keys that Spark jobs share into the parts of an application."""

import re

from headrace.definitions.kinds.connection import Connection
from headrace.definitions.sections.spark import SparkSettings
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context

NAMES_CODE = re.compile(
    r"JavaOptions|LibraryPath|python|pyFiles|jars|Env\.|ClassPath|class(es|Name)?$|script$"
    r"|(\.(files|archives|command|image|impl)|listeners|plugins|extensions|serializer)$"
    r"|(registrator|provider|factory|TemplateFile)$|^spark\.sql\.catalog\.[^.]+$",
    re.IGNORECASE,
)
NAMES_PEER = re.compile(
    r"^qing\.|(endpoint|\.uris?|url|\.host|address|defaultFS|serviceAccountName)$", re.IGNORECASE
)
TRIMMED = re.compile(r"\A[\0- ]|[\0- ]\Z")


def hive_of(context: Context, written: SparkSettings) -> Connection | None:
    return context.connection(written.hive) if written.hive else None


def conf_of(context: Context, written: SparkSettings) -> dict[str, str]:
    """Rendered. A value from outside stays a value."""
    conf = {}
    for key, template in written.conf.items():
        value = context.renderer.value(template)
        context.hide_rendered()
        if value.outside and not value.chosen and (why := why_no_value(key, value.text)):
            raise JobError(
                f"conf.{key} comes from outside, and {why}. Make it a parameter with `choices`"
            )
        conf[key] = value.text
    return conf


def why_no_value(key: str, text: str) -> str | None:
    if NAMES_CODE.search(key):
        return "Spark runs what it names"
    if NAMES_PEER.search(key):
        return "it says where Spark logs in, or as whom"
    if "${" in text:
        return "Spark would fill in its ${…}"
    return "Spark would cut the white space off its ends" if TRIMMED.search(text) else None
