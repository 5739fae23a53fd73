"""A node: a machine that scripts run on over SSH."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from headrace.definitions.fields import Duration, Language, Model, Name, Text
from headrace.definitions.hints import Hint


class Node(Model):
    """A machine that `bash` and `python` jobs reach over SSH."""

    kind: Literal["Node"]
    name: Name
    """The name that jobs give as `node`."""
    description: Text | None = None
    host: Annotated[Text, Language.TEXT]
    """The machine's host name or address."""
    port: Annotated[int, Hint.MAIN] = Field(default=22, ge=1, le=65535)
    """The port of its SSH server."""
    user: Annotated[Text, Language.TEXT]
    """The user to sign in as."""
    key: Annotated[Text | None, Language.TEXT, Hint.MAIN, Hint.SECRET, Hint.LINES] = None
    """The private key. One written here is stored as a secret."""
    password: Annotated[Text | None, Language.TEXT, Hint.MAIN, Hint.SECRET] = None
    """The user's password or, with `key`, its passphrase. It is stored like a key."""
    host_key: Annotated[Text, Language.TEXT, Hint.MAIN]
    """The node's public key, or its fingerprint. No job runs if the machine presents another
    key."""
    python: Text = "python3"
    """The program that runs `python` jobs there."""
    reconnect_timeout: Duration = Field(
        default=timedelta(minutes=2), ge=timedelta(seconds=2), le=timedelta(days=1)
    )
    """How long a script keeps running while its executor cannot reach the node."""
