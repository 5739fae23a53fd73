/** What jobs can be ranked by, and how each measure is drawn as a bar. */
import type { Schemas } from "../api/client";
import { pluralize } from "../format/text";
import { formatDuration } from "../format/time";
import type { Tone } from "../ui/Notice";

export type RankedJob = Schemas["RankedJob"];

interface Measure {
  tab: string;
  caption: string;
  /** The legend's words, and the tone, of each part of a bar. */
  parts: [string, Tone][];
  sizes: (job: RankedJob) => number[];
  figure: (job: RankedJob) => string;
  none: string;
}

export const seconds = (value: number | null) =>
  value === null ? "–" : formatDuration(value * 1000);

export function growthOf({ growth, typical_before: before }: RankedJob) {
  if (growth === null) return "–";
  const sign = growth < 0 ? "−" : "+";
  const share = before ? ` (${sign}${Math.round(Math.abs(growth / before) * 100)}%)` : "";
  return `${sign}${seconds(Math.abs(growth))}${share}`;
}

const failures: Pick<Measure, "parts" | "sizes"> = {
  parts: [
    ["Passed on a retry or a rerun", "warn"],
    ["Did not pass", "bad"],
  ],
  sizes: (job) => [job.flaky, job.failures - job.flaky],
};

export const MEASURES = {
  total: {
    tab: "Total",
    caption: "Time at work, over all runs, items and attempts",
    parts: [["At work", "busy"]],
    sizes: (job) => [job.total ?? 0],
    figure: (job) => `${seconds(job.total)} in ${pluralize(job.runs, "run")}`,
    none: "No job has worked in this period",
  },
  typical: {
    tab: "Typical",
    caption: "Time at work in one run: the median of the runs in which the job succeeded",
    parts: [["At work", "busy"]],
    sizes: (job) => [job.typical ?? 0],
    figure: (job) => `${seconds(job.typical)}, from ${pluralize(job.succeeded, "run")}`,
    none: "No job has succeeded in this period",
  },
  growth: {
    tab: "Growth",
    caption: "Time added to a typical run since the period before, where that is over 10%",
    parts: [["Added", "warn"]],
    sizes: (job) => [job.growth ?? 0],
    figure: (job) => `${seconds(job.typical_before)} → ${seconds(job.typical)}`,
    none: "No job with enough runs to compare has grown slower",
  },
  failures: {
    tab: "Failures",
    caption: "Runs in which an attempt of the job failed",
    ...failures,
    figure: (job) => `${job.failures} of ${pluralize(job.runs, "run")}`,
    none: "No job has failed in this period",
  },
  flaky: {
    tab: "Flaky",
    caption: "Runs in which the job failed, and then passed",
    ...failures,
    figure: (job) => `${job.flaky} of ${pluralize(job.runs, "run")}`,
    none: "No job has failed and then passed in this period",
  },
} satisfies Record<string, Measure>;

export type By = keyof typeof MEASURES;

/** Each job's parts, in percent of the longest bar. */
export function widths(jobs: RankedJob[], by: By): number[][] {
  const bars = jobs.map(MEASURES[by].sizes);
  const longest = Math.max(...bars.map((sizes) => sizes.reduce((sum, size) => sum + size)));
  return bars.map((sizes) => sizes.map((size) => (longest ? (100 * size) / longest : 0)));
}
