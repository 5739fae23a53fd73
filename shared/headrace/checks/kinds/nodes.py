"""Checks that a job could sign in to a Node or an SFTP server, and verify its host key."""

import re
from collections.abc import Iterator

from headrace.checks.findings import Finding, title
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.node import Node
from headrace.definitions.parsing.documents import Document
from headrace.definitions.sections.host_keys import fingerprints
from headrace.definitions.template_fields import is_plain

HOST = re.compile(r"[\w.-]+|[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[\w:.%]*")
PASSWORD_IN_URL = re.compile(r"\s*sftp://[^/]*:[^/]*@")


def check_node(document: Document, node: Node) -> Iterator[Finding]:
    subject = title(document)
    if is_plain(node.host) and not HOST.fullmatch(node.host):
        message = f'the "host" of {subject} must be a name or an address alone'
        yield Finding(("host",), message, advice='"user" and "port" are keys of their own')
    yield from check_ssh_login(document, node)


def check_ssh_login(document: Document, server: Node | Connection) -> Iterator[Finding]:
    subject = title(document)
    in_url = isinstance(server, Connection) and PASSWORD_IN_URL.match(server.url)
    if not (server.key or server.password or in_url or document.gaps):
        yield Finding((), f'{subject} needs "key" or "password"')
    if server.key and is_plain(server.key) and "PRIVATE KEY" not in server.key:
        message = f'the "key" of {subject} must be the text of a private key, not a path'
        advice = "Store the file with `headrace secret set NAME < FILE`, and write ${secret.NAME}"
        yield Finding(("key",), message, advice=advice)
    if server.host_key is None:
        advice = "Ask the server's owner for it, or paste what `ssh-keyscan HOST` prints"
        yield Finding((), f'{subject} needs "host_key", to recognise its server', advice=advice)
    elif is_plain(server.host_key) and not fingerprints(server.host_key):
        message = f'the "host_key" of {subject} holds no public key or SHA256 fingerprint'
        advice = "Paste the machine's /etc/ssh/ssh_host_ed25519_key.pub"
        yield Finding(("host_key",), message, advice=advice)
