"""Keeps a script's arguments off its command line, which every process of the machine can read.

They travel in its environment, and become its arguments again before its first line runs. For
Python, `launcher/start.py` does that.
"""

PREFIX = "_headrace_argument_"


def as_variables(arguments: list[str]) -> dict[str, str]:
    return {f"{PREFIX}{number}": text for number, text in enumerate(arguments)}


def bash_opening(variables: dict[str, str]) -> str:
    """Where the script starts itself again, they are gone, and it keeps those it is given."""
    values = " ".join(f'"${name}"' for name in variables)
    return f'[ -z "${{{PREFIX}0+set}}" ] || set -- {values}; unset {" ".join(variables)}; '
