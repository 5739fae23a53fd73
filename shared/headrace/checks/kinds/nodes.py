"""Checks that a job could sign in to a Node, and verify its host key."""

import re
from collections.abc import Iterator

from headrace.checks.findings import Finding, title
from headrace.definitions.kinds.node import Node
from headrace.definitions.parsing.documents import Document
from headrace.definitions.sections.host_keys import fingerprints
from headrace.definitions.template_fields import is_plain

HOST = re.compile(r"[\w.-]+|[0-9A-Fa-f.]*:[0-9A-Fa-f.]*:[\w:.%]*")


def check_node(document: Document, node: Node) -> Iterator[Finding]:
    subject = title(document)
    if is_plain(node.host) and not HOST.fullmatch(node.host):
        message = f'the "host" of {subject} must be a name or an address alone'
        yield Finding(("host",), message, advice='"user" and "port" are keys of their own')
    if not (node.key or node.password or document.gaps):
        yield Finding((), f'{subject} needs "key" or "password"')
    if node.key and is_plain(node.key) and "PRIVATE KEY" not in node.key:
        message = f'the "key" of {subject} must be the text of a private key, not a path'
        advice = "Store the file with `headrace secret set NAME < FILE`, and write ${secret.NAME}"
        yield Finding(("key",), message, advice=advice)
    if is_plain(node.host_key) and not fingerprints(node.host_key):
        message = f'the "host_key" of {subject} holds no public key or SHA256 fingerprint'
        advice = "Paste the node's /etc/ssh/ssh_host_ed25519_key.pub"
        yield Finding(("host_key",), message, advice=advice)
