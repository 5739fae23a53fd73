"""Finds the passwords, tokens and keys that are written in a definition."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

from headrace.definitions.catalog import Catalog
from headrace.definitions.fields import SEALED_PREFIX, Language, Model
from headrace.definitions.kinds.cluster import Cluster
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.node import Node
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.registry import Definition, WithParameters
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import VariableFormat
from headrace.definitions.name_characters import LETTERS
from headrace.definitions.problems import Path
from headrace.definitions.sections.spark import SparkSettings
from headrace.definitions.template_fields import templates_of
from headrace.templates.pieces import Piece, Reference
from headrace.templates.scanner import scan

SECRET_NAME = re.compile(
    r"(?i)(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|authorization|cookie|signature"
    r"|(?:api|access|account|app|application|auth|functions|license|private|secret|subscription)"
    r"[-_.]?key|(?<![a-z])(?:pass|auth|sig)|^key)$"
)
# These end in the account's name.
AZURE_KEY = re.compile(
    r"fs\.azure\.(?:account\.(?:key|oauth2\.client\.secret)|sas\.fixed\.token)\."
)
URL_PASSWORD = re.compile(r"[\w+.:-]*://[^/?#:]*:([^/?#]+)@")
# JDBC separates options by semicolons; elsewhere one is part of the value.
URL_OPTION = re.compile(r"[?&;]([\w.-]++)=((?:[^&;#]|;(?![\w.-]++=|$)|(?!))++)")
JDBC_PROPERTIES = re.compile(r"(?i)\s*jdbc:[^?;]*(?=;)")
JDBC_PROPERTY = re.compile(r";\s*([\w.-]++)\s*=(\{(?:[^}]|\}\}|(?!))*+\}|[^;]++)")
ORACLE_PASSWORD = re.compile(r"(?i)\s*jdbc:oracle:\w+:[^/@]*/(.+)@")
URL_LOGIN = re.compile(r"(?i)https?://([^/?#:\s]*)(?::([^/?#\s]*))?@")
URL_QUERY = re.compile(r"[?&]([\w.-]++)=([^&#\s]++)")
SHORTEST_TOKEN = 16
# What stands for the password where the user's name is the token.
NO_PASSWORD = re.compile(r"(?i).?|x-oauth-basic|x-token|none|nopass|unused")
AUTH_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|apikey|digest|oauth) +")
SCHEME = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*://")
SEALED = re.compile(rf"\$\{{secret\.{re.escape(SEALED_PREFIX)}[{LETTERS}.-]+\}}")
UNSET = re.compile(r"\$\{unset\.([^{}]+)\}")

D = TypeVar("D", bound=Definition)


@dataclass(frozen=True, slots=True)
class Credential:
    path: Path
    label: str
    """Its name within the definition, such as `password` or `headers.Authorization`."""
    text: str
    """A template."""
    start: int = 0
    """Where `text` starts in the value at `path`."""
    encoding: Literal["none", "percent", "form"] = "none"
    scheme: str = ""
    """How `text` starts, if it is a whole URL. That much stays readable."""

    def pieces(self, variable_format: VariableFormat) -> list[Piece]:
        text, in_parameter = self.text.removeprefix(self.scheme), "params" in self.path
        return scan(text, Language.TEXT, (), variable_format, in_parameter=in_parameter)


def credentials_of(definition: Definition, catalog: Catalog) -> Iterator[Credential]:
    if isinstance(definition, Connection):
        yield from _of_connection(definition, catalog.variable_format)
        return
    if isinstance(definition, Node):
        secrets = {"key": definition.key, "password": definition.password}
        yield from (Credential((key,), key, text) for key, text in secrets.items() if text)
    if isinstance(definition, Cluster) and definition.token:
        yield Credential(("token",), "token", definition.token)
    if isinstance(definition, Cluster | SparkSettings):
        yield from _in_conf(definition.conf, ("conf",), "conf", catalog.variable_format)
    if isinstance(definition, Notifier):
        scheme = SCHEME.match(definition.url)
        yield Credential(("url",), "url", definition.url, scheme=scheme[0] if scheme else "")
    if not isinstance(definition, WithParameters):
        return
    for name, parameter in definition.params.items():
        if parameter.masked and parameter.value:
            yield Credential(("params", name, "value"), name, parameter.value)
    if isinstance(definition, Workflow):
        yield from _of_jobs(definition, catalog)
    if isinstance(definition, Script):
        yield from _of_script(definition, catalog.variable_format)


def replaced(definition: D, changes: Iterable[tuple[Credential, str]]) -> D:
    """A copy with other text in the place of credentials."""
    edits = list(changes)
    return cast(D, _edited(definition, edits, 0)) if edits else definition


def _edited(value: Any, edits: list[tuple[Credential, str]], depth: int) -> Any:
    if isinstance(value, str):
        for old, new in sorted(edits, key=lambda edit: -edit[0].start):
            value = value[: old.start] + new + value[old.start + len(old.text) :]
        return value
    by_step: dict[Any, list[tuple[Credential, str]]] = {}
    for edit in edits:
        by_step.setdefault(edit[0].path[depth], []).append(edit)
    parts = vars(value) if isinstance(value, Model) else value
    changed = {step: _edited(parts[step], inner, depth + 1) for step, inner in by_step.items()}
    if isinstance(value, list):
        return [changed.get(index, item) for index, item in enumerate(value)]
    return value.model_copy(update=changed) if isinstance(value, Model) else value | changed


def without_references(template: str, variable_format: VariableFormat) -> str:
    """The same length of text, with zeros for references, so that its own syntax can be read."""
    parts, position = [], 0
    for piece in scan(template, Language.URL, (), variable_format):
        if isinstance(piece, Reference):
            parts += [template[position : piece.offset], "0" * len(piece.source)]
            position = piece.offset + len(piece.source)
    return "".join(parts) + template[position:]


def _of_connection(connection: Connection, variable_format: VariableFormat) -> Iterator[Credential]:
    url = connection.url
    shape, options = without_references(url, variable_format), URL_OPTION
    encoding: Literal["none", "percent", "form"] = "percent"
    if url.lower().startswith("http"):
        encoding = "form"
    if oracle := ORACLE_PASSWORD.match(shape):
        start, end = oracle.span(1)
        in_userinfo = [Credential(("url",), "url.password", url[start:end], start)]
    elif properties := JDBC_PROPERTIES.match(shape):
        in_userinfo = list(_in_url(url[: properties.end()], ("url",), "url", variable_format))
        options, encoding = JDBC_PROPERTY, "none"
    else:
        in_userinfo = list(_in_url(url, ("url",), "url", variable_format))
    yield from in_userinfo
    after_userinfo = sum(found.start + len(found.text) for found in in_userinfo)
    for match in options.finditer(shape, after_userinfo):
        if SECRET_NAME.search(match[1]):
            start, end = match.span(2)
            yield Credential(("url",), f"url.{match[1]}", url[start:end], start, encoding)
    for key in ("password", "token", "key"):
        if text := getattr(connection, key):
            yield Credential((key,), key, text)
    if connection.client_secret:
        yield Credential(("client_secret",), "client_secret", connection.client_secret)
    yield from _in_requirement(
        connection.token_url or "", ("token_url",), "token_url", variable_format
    )
    yield from _in_mapping(connection.token_params, "token_params")
    yield from _in_mapping(connection.headers, "headers")
    yield from _in_mapping(connection.options, "options")


def _of_jobs(workflow: Workflow, catalog: Catalog) -> Iterator[Credential]:
    for index, job in enumerate(workflow.jobs):
        path, label = ("jobs", index), f"jobs.{job.name}"
        for key, text, language in templates_of(job):
            place, name = (*path, *key), ".".join(map(str, (label, *key)))
            if language is Language.URL:
                yield from _in_url(text, place, name, catalog.variable_format)
            elif language is Language.HEADER or (
                key[0] == "install_env" and SECRET_NAME.search(str(key[-1]))
            ):
                yield from _if_named_as_secret(text, place, name)
            elif language is Language.REQUIREMENT:
                yield from _in_requirement(text, place, name, catalog.variable_format)
        if isinstance(job, SparkSettings):
            yield from _in_conf(job.conf, (*path, "conf"), f"{label}.conf", catalog.variable_format)
        layers = (catalog.declared_for(job) or {}, workflow.params, catalog.params)
        for name, text in job.params.items():
            is_masked = any(name in layer and layer[name].masked for layer in layers)
            # Once it is sealed or dropped, it is known without the catalog.
            if text and (is_masked or SEALED.search(text) or UNSET.search(text)):
                yield Credential((*path, "params", name), f"{label}.params.{name}", text)


def _of_script(script: Script, form: VariableFormat) -> Iterator[Credential]:
    for name, text in script.install_env.items():
        place, label = ("install_env", name), f"install_env.{name}"
        if SECRET_NAME.search(name):
            yield from _if_named_as_secret(text, place, label)
        else:
            yield from _in_requirement(text, place, label, form)


def in_requirement(line: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """The name and place of each secret. GitHub and others take a token as the user's name."""
    for login in URL_LOGIN.finditer(line):
        if len(login[1]) >= SHORTEST_TOKEN and NO_PASSWORD.fullmatch(login[2] or ""):
            yield "token", login.span(1)
        elif login[2] and login[2] != "x-oauth-basic":
            yield "password", login.span(2)
    for option in URL_QUERY.finditer(line):
        if SECRET_NAME.search(option[1]):
            yield option[1], option.span(2)


def _in_requirement(
    line: str, path: Path, label: str, form: VariableFormat
) -> Iterator[Credential]:
    for name, (start, end) in in_requirement(without_references(line, form)):
        yield Credential(path, f"{label}.{name}", line[start:end], start, "percent")


def _in_url(url: str, path: Path, label: str, form: VariableFormat) -> Iterator[Credential]:
    if "@" in url and (match := URL_PASSWORD.match(without_references(url, form))):
        start, end = match.span(1)
        yield Credential(path, f"{label}.password", url[start:end], start, "percent")


def _in_conf(
    conf: Mapping[str, str], path: Path, label: str, form: VariableFormat
) -> Iterator[Credential]:
    for key, text in conf.items():
        if not (SECRET_NAME.search(key) or AZURE_KEY.search(key)):
            yield from _in_url(text, (*path, key), f"{label}.{key}", form)
        elif text and text.lower() not in ("true", "false"):
            yield Credential((*path, key), f"{label}.{key}", text)


def _in_mapping(values: Mapping[str, str], key: str) -> Iterator[Credential]:
    for name, text in values.items():
        yield from _if_named_as_secret(text, (key, name), f"{key}.{name}")


def _if_named_as_secret(text: str, path: Path, label: str) -> Iterator[Credential]:
    name = str(path[-1])
    if text and SECRET_NAME.search(name):
        # "Bearer" is no secret, and the token must be masked where it is printed without it.
        scheme = AUTH_SCHEME.match(text) if name.lower().endswith("authorization") else None
        start = scheme.end() if scheme else 0
        yield Credential(path, label, text[start:], start)
