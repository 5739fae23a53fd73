"""What a rule reports, and the definitions that it may consult."""

from collections.abc import Sequence
from dataclasses import dataclass

from headrace.definitions.catalog import Catalog
from headrace.definitions.kinds.registry import RESOURCES
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, quoted
from headrace.definitions.spelling import Speller


@dataclass(frozen=True, slots=True)
class Finding:
    path: Path
    message: str
    offset: int | None = None
    """The place within the text at `path`."""
    misspelt: tuple[Speller, str] | None = None
    """The known names, and the misspelt word. A suggestion is sought only if this is shown."""
    advice: str = ""
    """What to do, where there is nothing to suggest."""
    is_note: bool = False
    """Offline, the workspace may have what is missing, so this is only a note."""


class KnownDefinitions:
    """The workspace as it will be once the documents are applied."""

    def __init__(self, documents: Sequence[Document], catalog: Catalog | None) -> None:
        self.catalog = (catalog or Catalog()).after(documents)
        self.offline = catalog is None
        self._with_gaps: dict[tuple[str, str], Document] = {
            (d.definition.kind, d.definition.name): d for d in documents if d.gaps
        }
        self.spellers = {
            "Connection": Speller(self.catalog.connections),
            "Script": Speller(self.catalog.scripts),
            "Workflow": Speller(self.catalog.workflows),
            "Calendar": Speller(self.catalog.calendars),
            "Notifier": Speller(self.catalog.notifiers),
            "secret": Speller(self.catalog.secrets),
            "Member": Speller(self.catalog.members),
        }
        for kind in RESOURCES:
            self.spellers[kind] = Speller([n for k, n in self.catalog.resources if k == kind])

    def lacks(self, kind: str, name: str, *path: str) -> bool:
        """Whether that part of that definition could not be read, so that no rule may use it."""
        document = self._with_gaps.get((kind, name))
        return document is not None and document.lacks(*path)

    def has_gaps(self, kind: str, name: str) -> bool:
        return (kind, name) in self._with_gaps

    def missing(self, path: Path, subject: str, kind: str, name: str) -> Finding:
        start = f"{subject} the {kind.lower()} {quoted(name)}"
        misspelt = self.spellers[kind], name
        if self.offline:
            message = f"{start}, which is not in these files, so the workspace must have it"
            return Finding(path, message, misspelt=misspelt, is_note=True)
        advice = f'Define it with "kind: {kind}"'
        if kind == "secret":
            advice = "Set it with `headrace secret`"
        return Finding(path, f"{start}, which does not exist", misspelt=misspelt, advice=advice)


def title(document: Document) -> str:
    definition = document.definition
    if definition.kind == "Workspace" or document.lacks("name"):
        return f"the {definition.kind.lower()}"
    return f"{definition.kind.lower()} {quoted(definition.name)}"


def job_title(document: Document, index: int, name: str) -> str:
    return f"job {index + 1 if document.lacks('jobs', index, 'name') else quoted(name)}"


def a_job_of(job_type: str) -> str:
    return f"{'an' if job_type[0] in 'aeiou' else 'a'} {job_type} job"
