"""How much TLS do a connection's options ask for, in whichever driver's words?"""

from collections.abc import Mapping
from typing import Literal

from headrace_executor.errors import JobError

Mode = Literal["disable", "prefer", "require", "verify-ca", "verify-full"]
SPELLINGS: dict[Mode, tuple[str, ...]] = {
    "disable": ("disable", "disabled"),
    "prefer": ("prefer", "preferred", "allow"),
    "require": ("require", "required", "trust", "none"),
    "verify-ca": ("verify-ca",),
    "verify-full": ("verify-full", "verify-identity", "strict"),
}
SWITCHES = ("ssl", "usessl", "requiressl", "encrypt", "secure", "/secure")
UNVERIFIED = {
    "verifyservercertificate": "false",
    "trustservercertificate": "true",
    "sslverification": "none",
    "sslfactory": "org.postgresql.ssl.nonvalidatingfactory",
}
TLS_OPTIONS = frozenset(
    {"sslmode", "sslrootcert", "sslcert", "sslkey", "sslcrl", "sslpassword", *SWITCHES, *UNVERIFIED}
)


def mode_of(options: Mapping[str, str]) -> Mode:
    """A certificate to trust is there to be checked, so it is never quietly left unused."""
    given = options.get("sslmode", "").lower().replace("_", "-")
    mode = next((mode for mode, words in SPELLINGS.items() if given in words), None)
    if given and mode is None:
        raise JobError(f"`sslmode` must be one of {', '.join(SPELLINGS)}")
    if mode is None:
        switches = {options[key].lower() for key in SWITCHES if key in options}
        if switches - {"false", "0", "no", "off"}:
            trusting = any(options.get(key, "").lower() == v for key, v in UNVERIFIED.items())
            return "require" if trusting else "verify-full"
        if switches and set(options) & {"ssl", "usessl", "encrypt", "secure"}:
            return "disable"
        return "verify-full" if "sslrootcert" in options else "prefer"
    return "verify-ca" if mode in ("prefer", "require") and "sslrootcert" in options else mode
