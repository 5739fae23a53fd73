/** The inputs of a workflow's `upstream`, and which of them it still waits for. */
import { POLL_INTERVAL, useGet } from "../api/queries";
import { pluralize } from "../format/text";
import { InputLink } from "../lineage/links";
import { Tag } from "../ui/Tag";

export function UpstreamInputs({ name }: { name: string }) {
  const live = { refetchInterval: POLL_INTERVAL };
  const { data, error } = useGet("/workflows/{name}/upstream", { path: { name } }, live);
  const inputs = data?.inputs ?? [];
  return (
    <>
      {error?.message}
      {inputs.length > 1 && <div className="muted">{data?.any ? "Any" : "All"} of these</div>}
      {inputs.map(({ name, count, bad_rows }) => (
        <div key={name}>
          <InputLink name={name} />{" "}
          {bad_rows ? (
            <Tag tone="bad">failed a check</Tag>
          ) : count ? (
            <Tag tone="good">{pluralize(count, "update")}</Tag>
          ) : (
            <Tag>awaited</Tag>
          )}
        </div>
      ))}
    </>
  );
}
