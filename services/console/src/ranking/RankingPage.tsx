import { Gauge } from "lucide-react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { jobHref } from "../api/hrefs";
import { useGet } from "../api/queries";
import { useParam } from "../browser/searchParams";
import { PeriodFilter } from "../filters/PeriodFilter";
import { TagFilter } from "../filters/TagFilter";
import { pluralize } from "../format/text";
import { EmptyState, Pending } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { Tag } from "../ui/Tag";
import { type By, growthOf, MEASURES, type RankedJob, seconds } from "./measures";
import { historyOf, RankingChart } from "./RankingChart";
import "./ranking.css";

const [CHARTED, LISTED] = [10, 100];
const TABS = Object.fromEntries(Object.entries(MEASURES).map(([by, { tab }]) => [by, tab]));

export default function RankingPage() {
  const [asked, setBy] = useParam("by", "total");
  const by = (asked in TABS ? asked : "total") as By;
  const [[tag], [since], [until]] = [useParam("tag"), useParam("since"), useParam("until")];
  const { data, error } = useGet(
    "/overview/jobs",
    { query: { by, since, until, tag: tag ? [tag] : [], limit: LISTED } },
    { staleTime: 30_000 },
  );
  const toolbar = (
    <>
      <Tabs label="Ranked by" tabs={TABS} value={by} onChange={setBy} />
      <span className="grow" />
      <PeriodFilter fallback="7d" hint="When the runs ended" />
      <TagFilter />
    </>
  );
  return (
    <Page title="Slow or flaky" toolbar={toolbar}>
      {!data && <Pending error={error} />}
      {!!data?.items.length && <RankingChart jobs={data.items.slice(0, CHARTED)} by={by} />}
      {data && (
        <Table
          label="Jobs"
          list={data}
          columns={columnsOf(data)}
          rowKey={({ workflow, job }) => `${workflow}/${job}`}
          href={historyOf}
          empty={
            <EmptyState icon={Gauge} title={MEASURES[by].none}>
              Runs count once they have ended. Drafts and trials do not.
            </EmptyState>
          }
        />
      )}
    </Page>
  );
}

const columnsOf = ({ since, until }: Schemas["Ranking"]): Column<RankedJob>[] => [
  {
    title: "Job",
    cell: (job) => (
      <span className="row">
        <Link className="clip" href={historyOf(job)}>
          <span className="muted">{job.workflow} / </span>
          <strong>{job.job}</strong>
        </Link>
        {job.items && <Tag>{pluralize(job.items, "item")} a run</Tag>}
      </span>
    ),
  },
  {
    title: "Runs",
    width: 64,
    variant: "end",
    cell: ({ workflow, runs }) => (
      <Link href={`/runs?${new URLSearchParams({ workflow, since, until })}`} title="List the runs">
        {runs.toLocaleString("en")}
      </Link>
    ),
  },
  { title: "Total", width: 88, variant: "end", cell: (job) => seconds(job.total) },
  { title: "Typical", width: 88, variant: "end", cell: (job) => seconds(job.typical) },
  { title: "Growth", width: 150, variant: "end minor", cell: growthOf },
  {
    title: "Failed",
    width: 70,
    variant: "end",
    cell: ({ job, failures, last_failed_run: run }) =>
      run ? (
        <Link href={jobHref({ run, job })} title="Open the last of them">
          {failures.toLocaleString("en")}
        </Link>
      ) : (
        0
      ),
  },
  { title: "Then passed", width: 110, variant: "end minor", cell: (job) => job.flaky },
];
