"""The definitions that a workspace holds, and the names that definitions mention."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from headrace.definitions.fields import NAME
from headrace.definitions.jobs.job import Job
from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.kinds.cluster import LOCAL
from headrace.definitions.kinds.connection import Connection
from headrace.definitions.kinds.notifier import Notifier
from headrace.definitions.kinds.registry import RESOURCES, Definition, Resource
from headrace.definitions.kinds.script import Script
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import VariableFormat, Workspace
from headrace.definitions.name_characters import LETTERS
from headrace.definitions.parsing.documents import Document
from headrace.definitions.sections.parameters import Parameter
from headrace.definitions.sections.stated_lineage import stated_connections
from headrace.definitions.template_fields import templates_of

SECRET = re.compile(r"(?<!\$)\$\{(?:\{\s*)?secret\.([^\s${}]+)\s*\}")
CALENDAR = re.compile(
    rf"""getCalendar[A-Za-z]{{11,18}}\s*+\([\s(]*+['"]([{LETTERS}-]{{1,64}})['"]"""
)
WHOLE_PARAMETER = re.compile(r"\$\{(?:dlf\.)?([^\s${}]+)\}")


@dataclass(frozen=True, slots=True)
class Catalog:
    workspace: Workspace | None = None
    connections: Mapping[str, Connection] = field(default_factory=dict)
    scripts: Mapping[str, Script] = field(default_factory=dict)
    """By the text of `use`: `cleanup`, or `cleanup@3`."""
    workflows: Mapping[str, Workflow] = field(default_factory=dict)
    """It must include the workflows that these run, at any depth, so that loops are found."""
    secrets: Collection[str] = ()
    calendars: Mapping[str, Calendar] = field(default_factory=dict)
    notifiers: Mapping[str, Notifier] = field(default_factory=dict)
    resources: Mapping[tuple[str, str], Resource] = field(default_factory=dict)
    """By kind and name."""
    members: Collection[str] = ()
    """The members who can be named as approvers."""

    def resource(self, kind: str, name: str) -> Resource | None:
        built_in = LOCAL if (kind, name) == (LOCAL.kind, LOCAL.name) else None
        return self.resources.get((kind, name), built_in)

    def has(self, kind: str, name: str) -> bool:
        if kind in RESOURCES:
            return self.resource(kind, name) is not None
        return name in getattr(self, f"{kind.lower()}s")

    @property
    def params(self) -> dict[str, Parameter]:
        return self.workspace.params if self.workspace else {}

    @property
    def variable_format(self) -> VariableFormat:
        return self.workspace.variable_format if self.workspace else "${}"

    def after(self, documents: Iterable[Document]) -> "Catalog":
        """What it will hold once the documents are applied."""
        new = [document.definition for document in documents][::-1]
        scripts = {d.name: d for d in new if isinstance(d, Script)}
        # A script that the workspace does not have becomes its version 1.
        first_versions = {f"{name}@1": script for name, script in scripts.items()}
        return Catalog(
            next((d for d in reversed(new) if isinstance(d, Workspace)), self.workspace),
            {**self.connections, **{d.name: d for d in new if isinstance(d, Connection)}},
            {**first_versions, **self.scripts, **scripts},
            {**self.workflows, **{d.name: d for d in new if isinstance(d, Workflow)}},
            self.secrets,
            {**self.calendars, **{d.name: d for d in new if isinstance(d, Calendar)}},
            {**self.notifiers, **{d.name: d for d in new if isinstance(d, Notifier)}},
            {**self.resources, **{(d.kind, d.name): d for d in new if isinstance(d, Resource)}},
            self.members,
        )

    def declared_for(self, job: Job) -> dict[str, Parameter] | None:
        """The parameters of the script that a job uses or the workflow that it runs, if known."""
        target = self.workflows.get(job.child_workflow or "") or self.scripts.get(
            job.stored_script or ""
        )
        return target.params if target else None


@dataclass(frozen=True, slots=True)
class Wanted:
    connections: set[str] = field(default_factory=set)
    scripts: set[str] = field(default_factory=set)
    """As `use` gives them: `cleanup`, or `cleanup@3`."""
    workflows: set[str] = field(default_factory=set)
    """The workflows that are run or waited for."""
    secrets: set[str] = field(default_factory=set)
    calendars: set[str] = field(default_factory=set)
    notifiers: set[str] = field(default_factory=set)
    resources: set[tuple[str, str]] = field(default_factory=set)
    members: set[str] = field(default_factory=set)

    def add(self, kind: str, written: str, params: Mapping[str, Parameter]) -> None:
        names = [written] if kind in ("Script", "Member") else possible_names(written, params)
        if kind in RESOURCES:
            self.resources.update((kind, name) for name in names)
        else:
            getattr(self, f"{kind.lower()}s").update(names)


def wanted(documents: Iterable[Document]) -> Wanted:
    """What `check` and `seal` will look for in the catalog."""
    return mentions(*(document.definition for document in documents))


def mentions(*definitions: Definition, stated: bool = True) -> Wanted:
    """What the definitions need in order to run, as far as is known before they do.

    `stated` adds the connections in `reads` and `writes`, which must exist but take no grant.
    """
    found = Wanted()
    for definition in definitions:
        params = definition.params if isinstance(definition, Workflow) else {}
        jobs = definition.jobs if stated and isinstance(definition, Workflow) else []
        uses = definition.uses() + [use for job in jobs for use in stated_connections(job)]
        for kind, written in {(use.kind, use.written) for use in uses}:
            found.add(kind, written, params)
        texts = [text for _, text, _ in templates_of(definition)]
        if isinstance(definition, Script):
            texts.append(definition.text)
        found.calendars.update(name for text in texts for name in CALENDAR.findall(text))
        found.secrets.update(name for text in texts for name in SECRET.findall(text))
    return found


def possible_names(template: str, params: Mapping[str, Parameter]) -> list[str]:
    """The name as written, or those that its one parameter offers."""
    names: list[str | None] = [template]
    if (match := WHOLE_PARAMETER.fullmatch(template)) and match[1] in params:
        parameter = params[match[1]]
        names = [] if parameter.masked else [parameter.value, *(parameter.choices or ())]
    return [name for name in names if name and NAME.fullmatch(name)]
