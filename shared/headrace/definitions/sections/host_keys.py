"""Reads a node's `host_key` in the forms that SSH's tools print."""

import base64
import hashlib
import re

FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}(?![A-Za-z0-9+/])")
PUBLIC_KEY = re.compile(
    r"(?<!\S)(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d{3})[ \t]+"
    r"((?:[A-Za-z0-9+/]{4}|(?!)){12,}+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)(?!\S)"
)


def fingerprints(text: str) -> set[str]:
    """Of the keys in it: public keys, lines of known_hosts or ssh-keyscan, or fingerprints."""
    lines = [line for line in text.splitlines() if not line.lstrip().startswith(("#", "@"))]
    found = {each for line in lines for each in FINGERPRINT.findall(line)}
    for key in (each for line in lines for each in PUBLIC_KEY.findall(line)):
        digest = hashlib.sha256(base64.b64decode(key)).digest()
        found.add("SHA256:" + base64.b64encode(digest).decode().rstrip("="))
    return found
