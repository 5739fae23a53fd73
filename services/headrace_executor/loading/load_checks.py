"""The checks that a load must pass: its own, and those of each declared table that it changes."""

from headrace.definitions.fields import Language
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.sections.check import Check
from headrace_executor.databases.data_checks.session import SessionChecks
from headrace_executor.databases.data_checks.table import Subject, key_of
from headrace_executor.databases.generic.session import Session
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.rows.column_names import meant_by
from headrace_executor.runtime.context import Context


def has_checks(context: Context, job: LoadJob) -> bool:
    return bool(job.checks or context.work.checked_tables)


class LoadChecks(SessionChecks):
    def __init__(self, context: Context, job: LoadJob, session: Session) -> None:
        super().__init__(context, session, job.target.database)
        self._job = job
        self.of_target: list[Subject] = []
        self.expected: list[Subject] = []
        """With those that a view, a partition or a trigger is known to lead to."""

    async def prepare(self, *targets: list[str]) -> None:
        """Before the load's transaction."""
        await self.find_declared()
        names = [await self.full_name(parts) for parts in targets]
        if own := [self._rendered(at, check) for at, check in enumerate(self._job.checks)]:
            self.subjects += [
                Subject(name, self.told_apart(name, own, "the job")) for name in names
            ]
        keys = set(map(key_of, names))
        await self.find_links(keys)
        reached = {each for key in keys for each in self.changed_by(key)}
        self.expected = [each for each in self.subjects if each in reached]
        self.of_target = [each for each in self.subjects if each.name in names]
        await self.note_existing(self.expected)

    async def start(self) -> None:
        """Before the transaction's first read."""
        await self.take_turns(self.expected)
        await self.count_before(self.expected)

    def screenable(self, loaded: list[str]) -> dict[Subject, list[Check]]:
        """The checks that only a loaded row can fail, since the others are known to pass."""

        def is_screenable(subject: Subject, check: Check) -> bool:
            has_values = all(meant_by(name, loaded) for name in check.columns)
            of_single_rows = bool(check.not_null or check.one_of)
            return of_single_rows and has_values and check.title in subject.known_good

        found = {s: [c for c in s.checks if is_screenable(s, c)] for s in self.of_target}
        return {} if self.links.triggered else {s: checks for s, checks in found.items() if checks}

    async def screen(self, stage: str, loaded: list[str]) -> None:
        """A check that a staged row fails is run on the whole table, which has the last word."""
        for subject, checks in self.screenable(loaded).items():
            subject.screened = await self.on(subject).screen(checks, stage)

    def _rendered(self, at: int, check: Check) -> Check:
        if check.sql is None:
            return check
        key, dialect = f"checks[{at}].sql", self.session.dialect
        sql = rendered(self.context, key, check.sql, Language.SQL, dialect)
        return check.model_copy(update={"sql": sql, "name": check.title})
