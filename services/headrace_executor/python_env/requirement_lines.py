"""Reads the lines of pip's requirements files: what they include, and the files that they name."""

import codecs
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import quote, unquote

from headrace_executor.errors import JobError

Read = Callable[[str], bytes | None]
"""Gives the file at a path, if there is one."""

COMMENT = re.compile(r"(?:^|\s)#.*")
OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
LONG_FORMS = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
}
VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
NAMED = re.compile(r"[\w.-]+\s*(?:\[[^\]]*\]\s*)?@\s*")
AFTER_PATH = re.compile(r"\[|;|#|\s--")
FILE_SCHEME = re.compile(r"file:(?://(?:/?\$\{PROJECT_ROOT\}/?)?)?")
ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2")
URL = re.compile(r"(?P<scheme>https?://)(?:[^/?#\s]*@)?(?P<place>[^?#\s]*)(?:\?[^#\s]*)?")


def lines_of(text: str) -> list[str]:
    joined = re.sub(r"\\\r?\n", " ", text)
    stripped = (COMMENT.sub("", line).strip() for line in joined.splitlines())
    return [line for line in stripped if line]


def text_of(data: bytes) -> str:
    """PowerShell saves the output of `pip freeze` as UTF-16."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def option_of(line: str) -> tuple[str, str]:
    """A line's option in its long form, if it has one, and the rest."""
    found = OPTION.match(line)
    return (LONG_FORMS.get(found[1], found[1]), found[2].strip("\"'")) if found else ("", line)


def flattened(lines: list[str], read: Read, within: tuple[str, ...] = ()) -> Iterator[str]:
    """With the lines of included files in place, and every path starting from the top folder."""
    folder = posixpath.dirname(within[-1]) if within else ""
    for line in lines:
        option, value = option_of(line)
        path = posixpath.normpath(posixpath.join(folder, value))
        if option == "--editable" and value.startswith("git+"):
            yield value
        elif "://" in value or value.startswith("/"):
            yield line
        elif option == "--requirement":
            if (data := None if path.startswith("..") else read(path)) is None:
                by = within[-1] if within else '"requirements"'
                raise JobError(f'{by} includes "{value}", which is not among the job\'s files')
            if path not in within:
                yield from flattened(lines_of(text_of(data)), read, (*within, path))
        elif option in ("--constraint", "--find-links"):
            yield f"{option} {path}"
        else:
            yield line


def local_path(line: str) -> str | None:
    """The file or folder that a line names. It starts from the top folder, or is absolute."""
    option, value = option_of(line)
    if option not in ("", "--editable", "--find-links", "--constraint", "--requirement"):
        return None
    if named := NAMED.match(value):
        value = value[named.end() :]
    if scheme := FILE_SCHEME.match(value):
        value = unquote(value[scheme.end() :])
    path = AFTER_PATH.split(value)[0].strip()
    is_path = option or scheme or path.startswith(".") or "/" in path or path.endswith(ARCHIVES)
    return posixpath.normpath(path) if is_path and "://" not in path else None


def expanded(line: str, variables: Mapping[str, str]) -> str:
    """As pip does, but a variable that is not set is an error, and a login is percent-encoded."""

    def value_of(variable: re.Match[str]) -> str:
        if variable[1] == "PROJECT_ROOT":
            return variable[0]
        if variable[1] not in variables:
            raise JobError(
                f'the requirements use {variable[0]}. Set it in "install_env" of headrace.yaml'
            )
        is_login = re.search(r"://[^/\s]*$", line[: variable.start()]) and re.match(
            r"[^/\s]*@", line[variable.end() :]
        )
        return quote(variables[variable[1]], ":") if is_login else variables[variable[1]]

    return VARIABLE.sub(value_of, line)


def without_secrets(text: str) -> str:
    """Its URLs lose their logins and queries."""
    return URL.sub(r"\g<scheme>\g<place>", text)
