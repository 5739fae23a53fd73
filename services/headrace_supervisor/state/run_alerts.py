"""Which alerts does a change in a run raise?"""

from zoneinfo import ZoneInfo

from sqlalchemy import func, select

from headrace.runs.run import WHOLE, Changes, JobRecord
from headrace.store.alerts import AlertContent, notifiers_for, raise_alert
from headrace.store.db.query import Query, given
from headrace.store.tables import alerts, among
from headrace_supervisor.state.step import LockedRun, Step

ITEMS_TOLD = 3

Setback = tuple[JobRecord, str | None]

TOLD = Query(
    select(func.count(alerts.c.text.distinct())).where(
        alerts.c.run_id == given("run", alerts.c.run_id), among(alerts.c.when, "retrying")
    )
)


async def alert_on_changes(step: Step, held: LockedRun, changes: Changes) -> None:
    run = held.run
    if changes.setbacks and notifiers_for(run.plan.workflow, run.plan.workspace, "retrying"):
        for record, error in await worth_telling(step, held, changes.setbacks):
            item = "" if record.item == WHOLE else f", item {record.item},"
            text = f'Attempt {record.attempts} of job "{record.job}"{item} failed: {error}'
            await alert(step, held, "retrying", "is retrying", text)
    if changes.ended:
        await alert(step, held, run.state, run.state, run.reason or "")


async def worth_telling(step: Step, held: LockedRun, setbacks: list[Setback]) -> list[Setback]:
    """Items tend to fail together, so they stop raising alerts once their run has had a few."""
    told = await TOLD.value(step.db, run=held.id)
    items = [each for each in setbacks if each[0].item != WHOLE]
    jobs = [each for each in setbacks if each[0].item == WHOLE]
    return jobs + items[: max(ITEMS_TOLD - told, 0)]


async def alert(step: Step, held: LockedRun, when: str, headline: str, text: str) -> None:
    plan, row = held.run.plan, held.row
    if not held.is_real or not notifiers_for(plan.workflow, plan.workspace, when):
        return
    plan_time = row["plan_time"].astimezone(ZoneInfo(plan.timezone)).isoformat()
    news = AlertContent(when, headline, f"{text}\n\nPlan time: {plan_time}".lstrip(), held.id)
    await raise_alert(step.db, row["workspace_id"], plan.workflow, plan.workspace, news)
    step.rings.add("alerts")
