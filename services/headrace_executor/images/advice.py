"""Explains the errors that a script meets only because it runs in an image."""

import re

LOOPBACK = re.compile(r"\blocalhost\b|\b127\.0\.0\.1\b")
REFUSED = re.compile(r"(?i)refused|(?:could not|couldn't|can't|failed to) connect")
AS_USER = "In an image, a script runs as an unprivileged user, whatever the image's USER"
OWN_LOOPBACK = (
    "In an image, localhost is the container itself. Use the machine's address, "
    "or start the executor with HEADRACE_IMAGE_NETWORK=host"
)


def with_image_advice(error: str, network: str | None) -> str:
    if "Permission denied" in error:
        return f"{error.removesuffix('.')}. {AS_USER}"
    if network != "host" and LOOPBACK.search(error) and REFUSED.search(error):
        return f"{error.removesuffix('.')}. {OWN_LOOPBACK}"
    return error
