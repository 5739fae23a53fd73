import { Ban, History } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Schemas, State } from "../api/client";
import { useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { wallClock } from "../format/time";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { hasEnded, StateBadge, toneOf } from "../ui/StateBadge";
import { actionsColumn, type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { NothingFound, useSearch } from "../ui/useSearch";

type Backfill = Schemas["Backfill"];

const ORDER: State[] = ["succeeded", "failed", "cancelled", "cancelling", "running", "waiting"];
const hrefOf = ({ id }: Backfill) => `/runs?backfill=${id}`;

function Progress({ counts }: Backfill) {
  const present = ORDER.filter((state) => counts[state]);
  const words = present.map((state) => `${counts[state]} ${state}`).join(", ");
  return (
    <span className="row" title={words}>
      <span className="meter">
        {present.map((state) => (
          <i key={state} data-tone={toneOf(state)} style={{ flex: counts[state] }} />
        ))}
      </span>
      <span className="muted clip">{words}</span>
    </span>
  );
}

export function BackfillTable({ workflow, search }: { workflow?: string; search?: string }) {
  const api = useApi();
  const canOperate = useCan("operator");
  const [cancelling, setCancelling] = useState<number>();
  const list = useList("/backfills", { query: { workflow, search } }, { live: true });
  const columns: Column<Backfill>[] = [
    { title: "State", width: 132, cell: ({ state }) => <StateBadge state={state} /> },
    {
      title: "Backfill",
      width: "18%",
      cell: (each) => (
        <Link href={hrefOf(each)}>
          <strong>{each.workflow}</strong> <span className="muted">{each.id}</span>
        </Link>
      ),
    },
    {
      title: "Plan times",
      width: 350,
      variant: "minor",
      cell: (each) => (
        <>
          {wallClock(each.from, each.timezone)} to <Time at={each.to} zone={each.timezone} exact />
        </>
      ),
    },
    { title: "Runs", cell: (each) => <Progress {...each} /> },
    {
      title: "Made",
      width: 150,
      variant: "minor",
      cell: (each) => (
        <span className="muted">
          {each.created_by}, <Time at={each.created_at} />
        </span>
      ),
    },
    actionsColumn(
      ({ id, state }) =>
        canOperate &&
        !hasEnded(state) && (
          <Button
            kind="quiet"
            icon={Ban}
            label={`Cancel backfill ${id}`}
            onClick={() => setCancelling(id)}
          />
        ),
    ),
  ];
  const empty = search ? (
    <NothingFound search={search} />
  ) : (
    <EmptyState icon={History} title="No backfills">
      To run past plan times, open a workflow that has a schedule and press Backfill.
    </EmptyState>
  );
  return (
    <>
      <Table
        label="Backfills"
        list={list}
        columns={columns}
        rowKey={({ id }) => id}
        href={hrefOf}
        empty={empty}
      />
      {cancelling && (
        <ConfirmDialog
          title={`Cancel backfill ${cancelling}?`}
          verb="Cancel its runs"
          danger
          action={() =>
            api.POST("/backfills/{backfill}/cancel", { params: { path: { backfill: cancelling } } })
          }
          onClose={() => setCancelling(undefined)}
        >
          <p>Its runs that have not ended are cancelled. The others stay as they are.</p>
        </ConfirmDialog>
      )}
    </>
  );
}

export default function BackfillsPage() {
  const { search, box } = useSearch("Search by workflow");
  return (
    <Page title="Backfills" toolbar={box}>
      <BackfillTable search={search} />
    </Page>
  );
}
