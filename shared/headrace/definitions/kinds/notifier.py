"""A notifier: where alerts and `notify` jobs send their messages."""

from typing import Annotated, Literal

from headrace.definitions.fields import Language, Model, Name, Text
from headrace.definitions.hints import Hint


class Notifier(Model):
    """Where alerts and `notify` jobs send their messages."""

    kind: Literal["Notifier"]
    name: Name
    """The name that alerts and jobs refer to it by."""
    description: Annotated[Text | None, Hint.MAIN] = None
    url: Annotated[Text, Language.SECRET_URL, Hint.SECRET]
    """A webhook, or a mail, Slack, Teams or other Apprise address. It is stored as a secret."""
