"""Could a Function be registered with Spark?"""

import re
from collections.abc import Iterator

from headrace.checks.findings import Finding
from headrace.definitions.kinds.function import Function
from headrace.definitions.problems import quoted

CLASS_NAME = re.compile(r"(?!\d)[\w$]+(?:\.(?!\d)[\w$]+)*")


def check_function(function: Function, subject: str) -> Iterator[Finding]:
    if "-" in function.name:
        advice = f"Call it {quoted(function.name.replace('-', '_'))}"
        yield Finding(("name",), f"{subject} has a -, which SQL reads as minus", advice=advice)
    if not CLASS_NAME.fullmatch(function.class_):
        advice = "Write it with its package, such as com.example.Initials"
        yield Finding(("class",), f'the "class" of {subject} is no Java name', advice=advice)
