"""Are the people and notifiers that `approval` jobs name there?"""

from collections.abc import Iterator

from headrace.checks.findings import Finding, KnownDefinitions, job_title, title
from headrace.checks.kinds.notifiers import check_notifier_name
from headrace.definitions.jobs.approval import MOST_APPROVALS, ApprovalJob
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import Path, quoted


def check_approvals(
    document: Document, workflow: Workflow, known: KnownDefinitions
) -> Iterator[Finding]:
    found = [each for each in enumerate(workflow.jobs) if isinstance(each[1], ApprovalJob)]
    if len(found) > MOST_APPROVALS:
        message = f"{title(document)} has more than {MOST_APPROVALS} approval jobs"
        path = ("jobs", found[MOST_APPROVALS][0])
        yield Finding(path, message, advice='One with "for_each" asks about many things')
    for index, job in found:
        assert isinstance(job, ApprovalJob)
        at, subject = ("jobs", index), job_title(document, index, job.name)
        for place, name in enumerate(job.notify or ()):
            yield from check_notifier_name((*at, "notify", place), subject, name, known)
        for place, name in enumerate(job.approvers or ()):
            if name not in known.catalog.members:
                yield no_member((*at, "approvers", place), subject, name, known)


def no_member(path: Path, subject: str, name: str, known: KnownDefinitions) -> Finding:
    start, meant = f"{subject} names the approver {quoted(name)}", (known.spellers["Member"], name)
    if known.offline:
        message = f"{start}, so the workspace must have that member"
        return Finding(path, message, meant=meant, unseen=True)
    message = f"{start}, who is not a member of this workspace, or is disabled"
    advice = 'An admin adds one with `headrace member set`. For a role, write "role"'
    return Finding(path, message, meant=meant, advice=advice)
