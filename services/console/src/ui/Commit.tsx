import { GitCommitHorizontal } from "lucide-react";
import { Tag } from "./Tag";

/** The commit that a version was applied from, if it has one. */
export function Commit({ of }: { of: { commit: string | null; clean: boolean | null } }) {
  if (!of.commit) return null;
  return (
    <span className="row wrap">
      <span className="row" title={`Commit ${of.commit}`}>
        <GitCommitHorizontal />
        <code>{of.commit.slice(0, 10)}</code>
      </span>
      {of.clean === false && (
        <Tag tone="warn" title="It holds changes that this commit does not">
          with changes
        </Tag>
      )}
    </span>
  );
}
