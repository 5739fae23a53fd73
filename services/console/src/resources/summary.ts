/** What came of a batch of uploads, in one toast. */

const OUTCOMES = ["uploaded", "unchanged", "cancelled", "failed"] as const;

export interface Ended {
  name: string;
  outcome: (typeof OUTCOMES)[number];
  cause?: string;
}

const alone = ({ name, outcome, cause }: Ended) =>
  ({
    uploaded: `Uploaded ${name}`,
    unchanged: `${name} has not changed`,
    cancelled: `The upload of ${name} was cancelled`,
    failed: `The upload of ${name} failed. ${cause}`,
  })[outcome];

export function summaryOf(batch: Ended[]): [string, "done" | "failed"] {
  const ended = (how: Ended["outcome"]) => batch.filter(({ outcome }) => outcome === how);
  const tone = ended("failed").length ? "failed" : "done";
  if (batch.length === 1) return [batch.map(alone).join(), tone];
  const counts = OUTCOMES.flatMap((how) =>
    ended(how).length ? `${ended(how).length} ${how}` : [],
  );
  const failures = ended("failed").map(({ name, cause }) => `${name}: ${cause}`);
  return [[`${batch.length} files: ${counts.join(", ")}`, ...failures].join("\n"), tone];
}
