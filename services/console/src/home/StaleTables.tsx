/** Home's card of the tables that are stale. Without any, there is no card. */
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { tableHref } from "../api/hrefs";
import { formatDuration } from "../format/time";
import { TableHealth } from "../lineage/TableHealth";
import { Duration, Time } from "../ui/Time";
import { HomeCard } from "./HomeCard";

export function StaleTables({ of: { stale, totals } }: { of: Schemas["Overview"] }) {
  if (!stale.length) return null;
  return (
    <HomeCard title="Stale tables" total={totals.stale} tone="warn" none="">
      {stale.map(({ id, as_of, fresh_within_seconds: within, stale_since }, index) => (
        <Link key={index} href={tableHref(id)}>
          <TableHealth health="stale" variant="icon" />
          <div className="grow">
            <div className="clip">
              <strong>{id}</strong>
            </div>
            <div className="muted run-reason">
              It must be no older than {formatDuration(1000 * within)}, and{" "}
              {as_of ? (
                <>
                  was last updated for <Time at={as_of} exact />
                </>
              ) : (
                "has had no update"
              )}
            </div>
          </div>
          <span className="muted">
            stale for <Duration from={stale_since} />
          </span>
        </Link>
      ))}
    </HomeCard>
  );
}
