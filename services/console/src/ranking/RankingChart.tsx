import { Link } from "wouter";
import { type By, MEASURES, type RankedJob, widths } from "./measures";

export const historyOf = (job: RankedJob) =>
  `/workflows/${job.workflow}?${new URLSearchParams({ job: job.job })}`;

/** A bar for each job, which leads to that job's runs. */
export function RankingChart({ jobs, by }: { jobs: RankedJob[]; by: By }) {
  const { caption, parts, figure } = MEASURES[by];
  const bars = widths(jobs, by);
  return (
    <figure className="ranking">
      <figcaption className="row wrap">
        <strong className="grow">{caption}</strong>
        {parts.length > 1 &&
          parts.map(([words, tone]) => (
            <span key={words} className="row muted">
              <i data-tone={tone} />
              {words}
            </span>
          ))}
      </figcaption>
      {jobs.map((job, row) => (
        <Link key={`${job.workflow}/${job.job}`} href={historyOf(job)}>
          <span className="clip" title={`${job.workflow} / ${job.job}`}>
            <span className="muted">{job.workflow} / </span>
            {job.job}
          </span>
          <span className="ranking-bar">
            {parts.map(([words, tone], part) => (
              <i key={words} data-tone={tone} style={{ width: `${bars[row]?.[part]}%` }} />
            ))}
          </span>
          <span>{figure(job)}</span>
        </Link>
      ))}
    </figure>
  );
}
