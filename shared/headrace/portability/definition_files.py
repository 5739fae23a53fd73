"""Loads all the files of one apply, in the same way for the command and for the api."""

from collections.abc import Sequence

from headrace.definitions.parsing.code_files import CodeFiles, with_code
from headrace.definitions.parsing.documents import Loaded
from headrace.definitions.parsing.loader import load
from headrace.definitions.parsing.tree import LARGEST_TEXT
from headrace.definitions.problems import Problem
from headrace.portability.trial import stand_ins

Part = tuple[bytes, str]
"""A file's content and name."""

TOO_MUCH_CODE = (
    f'the files that "path" names hold more than {LARGEST_TEXT >> 20} MiB in one apply, counting '
    "each for every job that names it. Make a Script of a file that many jobs run"
)


def load_all(
    files: Sequence[Part],
    values: Sequence[Part] = (),
    code: Sequence[CodeFiles] = (),
    *,
    is_trial: bool = False,
) -> Loaded:
    """`code` has an entry for each of `files`, or none at all."""
    loaded, room = Loaded([], []), LARGEST_TEXT
    for index, file in enumerate(files):
        part, texts = load(*file), code[index] if index < len(code) else {}
        loaded.problems.extend(part.problems)
        for document in (with_code(each, texts) for each in part.documents):
            if (room := room - sum(len(each.text) for each in document.code.values())) < 0:
                return Loaded([], [Problem(document.file, document.line, TOO_MUCH_CODE)])
            loaded.documents.append(document)
    for file in values:
        from headrace.portability.values_file import apply_values, values_in  # slow to load

        if is_trial:
            loaded.documents.extend(stand_ins(loaded.documents, values_in(*file), file[1]))
        loaded = apply_values(loaded, *file)
    return loaded
