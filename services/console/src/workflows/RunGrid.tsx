/** Runs by jobs, oldest run on the left. Above each run stands a bar for the time that it took. */
import { keepPreviousData } from "@tanstack/react-query";
import { ChevronLeft, ChevronsRight, Play } from "lucide-react";
import { useLayoutEffect } from "react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { jobHref } from "../api/hrefs";
import { POLL_INTERVAL, useGet } from "../api/queries";
import { useParam } from "../browser/searchParams";
import { formatDuration, formatPlanTime, timeTaken } from "../format/time";
import { Button } from "../ui/Button";
import { EmptyState, Pending } from "../ui/EmptyState";
import { toneOf } from "../ui/StateBadge";
import { Spacer } from "../ui/Table";
import { useVirtualRows } from "../ui/useVirtualRows";

const ROW = 24;
const RUNS = 40;

interface Props {
  name: string;
  /** The job whose times the bars show, in place of the runs'. */
  job: string;
  onJob: (name: string) => void;
}

export function RunGrid({ name, ...chosen }: Props) {
  const [cursor, setCursor] = useParam("before");
  const { data: grid, error } = useGet(
    "/workflows/{name}/grid",
    { path: { name }, query: { limit: RUNS, cursor } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => POLL_INTERVAL + 10 * (state.data?.jobs.length ?? 0),
    },
  );
  const planned = grid?.runs.toSorted((a, b) => Date.parse(a.plan_time) - Date.parse(b.plan_time));
  const [oldest, newest] = [planned?.[0], planned?.at(-1)];
  return (
    <section className="card">
      <header>
        <h2>Runs</h2>
        <span className="muted grow clip">
          {newest &&
            oldest &&
            newest !== oldest &&
            `${formatPlanTime(oldest)} to ${formatPlanTime(newest)}`}
        </span>
        {grid?.next && (
          <Button kind="quiet" icon={ChevronLeft} onClick={() => setCursor(grid.next ?? "")}>
            Older
          </Button>
        )}
        {cursor && (
          <Button kind="quiet" icon={ChevronsRight} onClick={() => setCursor("")}>
            Newest
          </Button>
        )}
      </header>
      {!grid ? (
        <Pending error={error} />
      ) : newest ? (
        <Cells grid={grid} {...chosen} />
      ) : (
        <EmptyState icon={Play} title="It has not run yet">
          Each run will be a column here, with a square for each job.
        </EmptyState>
      )}
    </section>
  );
}

function Cells({ grid, job, onJob }: Omit<Props, "name"> & { grid: Schemas["Grid"] }) {
  const { scroller, shown, above, below } = useVirtualRows(grid.jobs.length, ROW, 8);
  useLayoutEffect(
    () => void scroller.current?.scrollTo({ left: scroller.current.scrollWidth }),
    [scroller],
  );
  const timed = grid.jobs.find((row) => row.job === job);
  const columns = grid.runs
    .map((run, index) => {
      const whole = timeTaken(run, Date.now()) ?? 0;
      const took = timed ? (timed.seconds[index] ?? 0) * 1000 : whole;
      return { run, index, took, state: timed ? (timed.states[index] ?? "waiting") : run.state };
    })
    .reverse();
  const times = columns
    .map(({ took }) => took)
    .filter(Boolean)
    .sort((a, b) => a - b);
  const longest = times.at(-1) ?? 1;

  return (
    <div className="run-grid" ref={scroller}>
      <table aria-label="Runs by jobs">
        <thead>
          <tr>
            <th scope="col">
              <div className="clip">{timed ? `Duration of ${job}` : "Duration"}</div>
              <div className="muted">longest {times.length ? formatDuration(longest) : "–"}</div>
              <div className="muted">
                median {times.length ? formatDuration(times[times.length >> 1] ?? 0) : "–"}
              </div>
            </th>
            {columns.map(({ run, took, state }) => {
              const words = `${formatPlanTime(run)}: ${state}${took ? `, ${formatDuration(took)}` : ""}`;
              return (
                <th key={run.id} scope="col">
                  <Link href={`/runs/${run.id}`} title={words} data-tone={toneOf(state)}>
                    <i style={{ height: `${(took / longest) * 100}%` }} />
                    <span className="unseen">{words}</span>
                  </Link>
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          <Spacer height={above} />
          {shown
            .flatMap(({ index }) => grid.jobs[index] ?? [])
            .map((row) => (
              <tr key={row.job} style={{ height: ROW }}>
                <th scope="row">
                  <button
                    type="button"
                    className="clip"
                    aria-pressed={row === timed}
                    title="Show its times"
                    onClick={() => onJob(row === timed ? "" : row.job)}
                  >
                    {row.job}
                  </button>
                </th>
                {columns.map(({ run, index }) => {
                  const [state, seconds] = [row.states[index], row.seconds[index]];
                  const isMarked = row.marked?.includes(run.id);
                  return (
                    <td key={run.id}>
                      {state && (
                        <Link
                          href={jobHref({ run: run.id, job: row.job })}
                          tabIndex={-1}
                          data-tone={toneOf(state)}
                          className={isMarked ? "marked" : undefined}
                          title={`${row.job}, ${formatPlanTime(run)}: ${isMarked ? "marked " : ""}${state}${seconds ? `, ${formatDuration(seconds * 1000)}` : ""}`}
                        />
                      )}
                    </td>
                  );
                })}
              </tr>
            ))}
          <Spacer height={below} />
        </tbody>
      </table>
    </div>
  );
}
