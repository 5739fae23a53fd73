"""Could a definition's file names name a file?"""

from collections.abc import Iterator

from headrace.checks.findings import Finding
from headrace.definitions.fields import Model
from headrace.definitions.jobs.wait import WaitJob
from headrace.definitions.kinds.file import NAMING, S3, is_file_name, is_s3_path
from headrace.definitions.problems import Path, quoted
from headrace.definitions.template_fields import templates_of
from headrace.templates.scanner import is_plain


def check_file_names(at: Path, subject: str, job: Model) -> Iterator[Finding]:
    """Whether one exists is not asked: it may be uploaded at any time before it is read."""
    for path, name, language in templates_of(job):
        if not language.is_file:
            continue
        if isinstance(job, WaitJob) and name.startswith(S3):
            yield Finding((*at, *path), f"{subject} can wait only for an uploaded file")
        elif is_plain(name) and not (is_file_name(name) or is_s3_path(name)):
            message = f"{subject} has the file {quoted(name)}, which is no file's name"
            yield Finding((*at, *path), message, advice=f"Write s3://BUCKET/KEY, or {NAMING}")
