/** A table's first tab: what is wrong, how its writes and checks went, and who uses it. */
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { editorHref, jobHref } from "../api/hrefs";
import { POLL_INTERVAL, useGet } from "../api/queries";
import { healthOf, isTrouble } from "../lineage/health";
import { JobLink, Several, TableLink, WorkflowLink } from "../lineage/links";
import { Reason } from "../runs/Reason";
import { DescriptionList } from "../ui/DescriptionList";
import { ErrorBox, Notice } from "../ui/Notice";
import { Time } from "../ui/Time";
import { HistoryChart } from "./HistoryChart";

type Props = { table: Schemas["TableDetail"] };

export function TableOverview({ table }: Props) {
  const { writers, readers, unknown_writers: unknown, fresh, connections, declarations } = table;
  const jobs = (all: Schemas["JobName"][]) =>
    all.length ? (
      <Several of={all} most={8} show={(each) => <JobLink {...each} />} />
    ) : (
      <span className="muted">No known job</span>
    );
  return (
    <>
      {isTrouble(healthOf(table)) && <Why table={table} />}
      <HistoryChart table={table} />
      <div className="table-facts">
        <section className="card">
          <header>
            <h2>Writers and readers</h2>
          </header>
          <div className="padded">
            <DescriptionList
              facts={{
                "Written by": jobs(writers),
                "Read by": jobs(readers),
                "May be written by": unknown.length > 0 && (
                  <>
                    <Several
                      of={unknown}
                      show={({ reason, ...job }) => (
                        <>
                          <JobLink {...job} /> <span className="muted">({reason})</span>
                        </>
                      )}
                    />
                    <p className="muted">Not all that they write in this database is known.</p>
                  </>
                ),
              }}
            />
          </div>
        </section>
        <section className="card">
          <header>
            <h2>About</h2>
          </header>
          <div className="padded">
            <DescriptionList
              facts={{
                "Last update": table.updated_at ? <Time at={table.updated_at} /> : "None yet",
                "Rows written": table.rows?.toLocaleString("en"),
                "Latest plan time": table.fresh_as_of && <Time at={table.fresh_as_of} exact />,
                Freshness: typeof fresh === "boolean" && (fresh ? "Fresh" : "Stale"),
                Connections: connections.length > 0 && definitionLinks("Connection", connections),
                "Declared as": declarations.length > 0 && definitionLinks("Table", declarations),
              }}
            />
          </div>
        </section>
      </div>
    </>
  );
}

const definitionLinks = (kind: string, names: string[]) => (
  <Several
    of={names}
    show={(name) => (
      <Link className="link" href={editorHref(kind, name)}>
        {name}
      </Link>
    )}
  />
);

function Why({ table }: Props) {
  const live = { refetchInterval: 3 * POLL_INTERVAL };
  const { data, error } = useGet("/table/why", { query: { id: table.id } }, live);
  if (!data) return <ErrorBox error={error} />;
  const told = new Set(data.causes.flatMap(({ text, way }) => [text, ...way]));
  const [headline, ...rest] = data.reasons.filter((line) => !told.has(line));
  return (
    <Notice tone={table.health === "failing" ? "bad" : "warn"}>
      <section className="table-why" aria-label="Why">
        <p>{headline}</p>
        {data.causes.map((cause, index) => (
          <div key={index}>
            <p>
              <strong>
                <Reason text={cause.text} />
              </strong>{" "}
              <CauseLink cause={cause} table={table} />
            </p>
            <p className="muted">{cause.way.join(" ")}</p>
          </div>
        ))}
        {rest.map((line) => (
          <p key={line}>{line}</p>
        ))}
      </section>
    </Notice>
  );
}

function CauseLink({ cause, table: own }: Props & { cause: Schemas["Cause"] }) {
  const { run, job, workflow, table } = cause;
  if (run) return <Link href={job ? jobHref({ run, job }) : `/runs/${run}`}>Open the run</Link>;
  if (workflow) return <WorkflowLink name={workflow} />;
  return table && table !== own.id ? <TableLink id={table} /> : null;
}
