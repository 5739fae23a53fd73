"""A function: Java code that Spark SQL can call."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from headrace.definitions.fields import Language, Model, Name, Text, as_lower
from headrace.definitions.hints import Hint


class Function(Model):
    """A Java class that Spark SQL calls by this name."""

    kind: Literal["Function"]
    name: Name
    """The function's name in SQL."""
    description: Text | None = None
    file: Annotated[Text, Language.PROGRAM]
    """Its jar: an uploaded file, or an s3:// path."""
    class_: Text = Field(alias="class")
    """The class, with its package."""
    type: Annotated[Literal["udf", "udaf"], BeforeValidator(as_lower), Hint.MAIN] = "udf"
    """`udf` for an ordinary function, or `udaf` for one that aggregates rows."""
    returns: Annotated[Text | None, Hint.MAIN] = None
    """The Spark SQL type of its result, such as `string`."""
