"""Reads the TLS mode from a connection's options, however its driver spells them."""

import os
import ssl
from collections.abc import Mapping
from typing import Literal

from headrace_executor.errors import JobError
from headrace_executor.system_calls import memfd_create

Mode = Literal["disable", "prefer", "require", "verify-ca", "verify-full"]
SPELLINGS: dict[Mode, tuple[str, ...]] = {
    "disable": ("disable", "disabled"),
    "prefer": ("prefer", "preferred", "allow"),
    "require": ("require", "required", "trust", "none"),
    "verify-ca": ("verify-ca",),
    "verify-full": ("verify-full", "verify-identity", "strict"),
}
FILE_OPTIONS = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
SWITCHES = ("ssl", "usessl", "requiressl", "encrypt", "secure", "/secure")
UNVERIFIED = {
    "verifyservercertificate": "false",
    "trustservercertificate": "true",
    "sslverification": "none",
    "sslfactory": "org.postgresql.ssl.nonvalidatingfactory",
}
TLS_OPTIONS = frozenset({"sslmode", "sslpassword", *FILE_OPTIONS, *SWITCHES, *UNVERIFIED})


def mode_of(options: Mapping[str, str]) -> Mode:
    """A certificate to trust is there to be checked, so it is never quietly left unused."""
    given = options.get("sslmode", "").lower().replace("_", "-")
    mode = next((mode for mode, words in SPELLINGS.items() if given in words), None)
    if given and mode is None:
        raise JobError(f"`sslmode` must be one of {', '.join(SPELLINGS)}")
    if options.get("channel_binding") == "require" and mode != "verify-ca":
        return "verify-full"  # no driver binds a channel, and this keeps out the same impostors
    if mode is None:
        switches = {options[key].lower() for key in SWITCHES if key in options}
        if switches - {"false", "0", "no", "off"}:
            trusting = any(options.get(key, "").lower() == v for key, v in UNVERIFIED.items())
            return "require" if trusting else "verify-full"
        if switches and set(options) & {"ssl", "usessl", "encrypt", "secure"}:
            return "disable"
        return "verify-full" if "sslrootcert" in options else "prefer"
    return "verify-ca" if mode in ("prefer", "require") and "sslrootcert" in options else mode


def tls_for(mode: Mode, pems: Mapping[str, bytes], password: str) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = mode == "verify-full"
    if mode not in ("verify-ca", "verify-full"):
        tls.verify_mode = ssl.CERT_NONE
    elif "sslrootcert" not in pems:
        tls.load_default_certs()
    if "sslcrl" in pems:
        tls.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    for first, second in (("sslrootcert", "sslcrl"), ("sslcert", "sslkey")):
        if first in pems:
            with os.fdopen(memfd_create(first), "wb", buffering=0) as file:
                file.write(pems[first] + b"\n" + pems.get(second, b""))
                path = f"/proc/self/fd/{file.fileno()}"
                if first == "sslcert":
                    tls.load_cert_chain(path, password=password)
                else:
                    tls.load_verify_locations(path)
    return tls
