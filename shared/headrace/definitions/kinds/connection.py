"""A connection: the address of a user's system, and how to sign in to it."""

from typing import Annotated, Literal

from pydantic import Field

from headrace.definitions.fields import LARGEST_COUNT, HeaderName, Language, Model, Name, Text
from headrace.definitions.hints import Hint, Names


class Connection(Model):
    """The address of a system that jobs reach, and how to sign in to it."""

    kind: Literal["Connection"]
    name: Name
    """The name that jobs refer to it by."""
    description: Annotated[Text | None, Hint.MAIN] = None
    url: Annotated[Text, Language.URL]
    """`postgresql://…`, `https://…` or any other URL that a script understands."""
    user: Annotated[Text | None, Language.TEXT, Hint.MAIN] = None
    """The user name, if it is not in the URL."""
    password: Annotated[Text | None, Language.TEXT, Hint.MAIN, Hint.SECRET] = None
    """A password that is written here or in the URL is stored as a secret."""
    token: Annotated[Text | None, Language.TEXT, Hint.SECRET] = None
    """Sent as a bearer token, and stored like a password."""
    key: Annotated[Text | None, Language.TEXT, Hint.SECRET, Hint.LINES] = None
    """For `sftp://`: the private key, whose passphrase is `password`. It is stored as a secret."""
    host_key: Annotated[Text | None, Language.TEXT] = None
    """For `sftp://`: the server's public key, or its fingerprint. No other server is trusted."""
    token_url: Annotated[Text | None, Language.URL] = None
    """Where to get bearer tokens with OAuth 2 client credentials, in place of `token`."""
    client_id: Annotated[Text | None, Language.TEXT] = None
    """With `token_url`: the client's id."""
    client_secret: Annotated[Text | None, Language.TEXT, Hint.SECRET] = None
    """With `token_url`: the client's secret, which is stored like a password."""
    token_params: Annotated[dict[Text, Text], Language.TEXT] = {}
    """With `token_url`: more fields of the request for a token, such as `scope` or `audience`."""
    headers: Annotated[dict[HeaderName, Text], Language.HEADER] = {}
    """Sent with every request. Credentials such as `Authorization` are stored as secrets."""
    max_active_jobs: Annotated[int | None, Hint.MAIN] = Field(default=None, ge=1, le=LARGEST_COUNT)
    """How many jobs may use it at once, across all workflows. The others wait their turn."""
    driver: Annotated[Text | None, Names("File")] = None
    """An uploaded JDBC driver's jar, for a `jdbc:` URL. Without it, a native driver is used."""
    options: Annotated[dict[str, Text], Language.TEXT] = {}
    """Options to add to the URL's query string, such as `sslmode`."""
