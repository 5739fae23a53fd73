"""Finds the words that bash's builtins take as code, arithmetic or a variable's name."""

import re
from itertools import pairwise

from headrace.templates.quoting.bash.findings import NAME, Findings, Role, Word
from headrace.templates.quoting.holes import HOLE

DECLARERS = frozenset({"declare", "typeset", "local", "export", "readonly"})
RUNNERS = frozenset({"builtin", "command", "exec"})
COMPARISONS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})
SHELLS = frozenset({"bash", "sh", "dash"})
RUNS_A_STRING = re.compile(r"-[a-z]*c[a-z]*")
NOT_BY_LINE = re.compile(r"-[ers]*[dNu]")
OPTIONS_WITH_DATA = {"read": "dinNptu", "mapfile": "dnOsuc", "readarray": "dnOsuc", "unset": ""}


def judge_command(
    assignments: list[Word], words: list[Word], fed: list[Word], found: Findings
) -> None:
    """`fed` are the command's here-strings."""
    for word in assignments:
        (found.passed if words else found.assigned)[word.assigns].append(word)
    words = without_runners(words)
    if not words:
        return
    words[0].use_as(Role.COMMAND)
    command, arguments = words[0].text, words[1:]
    if command in DECLARERS:
        judge_declaration(command, arguments, found)
    elif command in OPTIONS_WITH_DATA:
        by_line = not any(NOT_BY_LINE.match(word.text) for word in arguments)
        found.reads_lines |= command == "read" and by_line and not fed
        for name in variables_of(command, arguments):
            assign(name, fed if command != "unset" else None, found)
    elif command in ("for", "select") and arguments:
        assign(arguments[0], arguments[2:], found)
    elif command == "let":
        for word in arguments:
            found.count(word)
    else:
        judge_arguments(command, arguments, found)


def judge_arguments(command: str, arguments: list[Word], found: Findings) -> None:
    if command in ("eval", "trap", "alias"):
        for word in arguments:
            word.use_as(Role.REREAD)
    elif command == "printf" and arguments:
        if arguments[0].text == "-v" and len(arguments) > 1:
            assign(arguments[1], arguments[2:], found)
        elif arguments[0].text.startswith(HOLE):
            arguments[0].use_as(Role.OPTION)
    elif command == "getopts" and len(arguments) > 1:
        assign(arguments[1], [], found)
    for option, word in pairwise(arguments):
        runs = command.rpartition("/")[2] in SHELLS and RUNS_A_STRING.fullmatch(option.text)
        tests_a_name = command in ("test", "[") and option.text in ("-v", HOLE, f"-{HOLE}")
        if runs or tests_a_name or (command, option.text) == ("wait", "-p"):
            word.use_as(Role.REREAD)


def judge_condition(words: list[Word], found: Findings) -> None:
    """The words between `[[` and `]]`."""
    for left, right in pairwise(words):
        if right.text in COMPARISONS:
            found.count(left)
        if left.text in COMPARISONS:
            found.count(right)
        elif left.text == "-v":
            right.use_as(Role.REREAD)
            found.pointers |= right.reads


def without_runners(words: list[Word]) -> list[Word]:
    """`exec -c ls` runs `ls`; `command -v ls` runs nothing."""
    for index, word in enumerate(words):
        if index and word.text in ("-v", "-V"):
            break
        if word.text not in RUNNERS and not (index and word.text.startswith("-")):
            return words[index:]
        word.use_as(Role.COMMAND)
    return []


def judge_declaration(command: str, arguments: list[Word], found: Findings) -> None:
    options = "".join(word.text for word in arguments if not word.assigns and word.text[:1] == "-")
    kinds = {"i": found.integers, "a": found.arrays, "A": found.maps, "n": found.pointers}
    for word in arguments:
        name = word.assigns
        if not name:  # `declare "name=value"`, or a name alone
            target, equals, _ = word.text.partition("=")
            Word(places=word.places[: target.count(HOLE)]).use_as(Role.NAME)
            name = target.partition("[")[0].removesuffix("+")
        if not NAME.fullmatch(name):
            word.use_as(Role.ARRAY)
            continue
        if word.assigns or equals:
            found.assigned[name].append(word)
            if not word.compound:
                found.declared.append((name, word))
        for option, names in kinds.items():
            if option in options and (command, option) != ("export", "n"):
                names.add(name)


def variables_of(command: str, arguments: list[Word]) -> list[Word]:
    """The arguments of `read` and its like that are not the data of an option."""
    return [
        word
        for before, word in pairwise([Word(), *arguments])
        if not takes_data(command, before.text) and not takes_data(command, word.text[:2])
    ]


def takes_data(command: str, option: str) -> bool:
    return len(option) > 1 and option[0] == "-" and option[-1] in OPTIONS_WITH_DATA[command]


def assign(name: Word, sources: list[Word] | None, found: Findings) -> None:
    """`sources` is None where the variable is only named."""
    name.use_as(Role.REREAD if "[" in name.text.partition(HOLE)[0] else Role.NAME)
    found.pointers |= name.reads
    if sources is not None and NAME.fullmatch(name.text):
        found.assigned[name.text] += sources
