/** The tables and workflows that a failed run holds up, or that a change reaches. */
import type { Schemas } from "../api/client";
import { useGet } from "../api/queries";
import { capitalize, pluralize } from "../format/text";
import { Notice } from "../ui/Notice";
import { Several, TableLink, WorkflowLink } from "./links";

export function Downstream({ lead, of }: { lead: string; of: Schemas["Downstream"] }) {
  const { tables = [], workflows = [], is_cut } = of;
  return (
    <p>
      {lead} {is_cut && "at least "}
      {tables.length > 0 && (
        <>
          {pluralize(tables.length, "table")} (
          <Several of={tables} show={(id) => <TableLink id={id} />} />)
        </>
      )}
      {tables.length > 0 && workflows.length > 0 && " and "}
      {workflows.length > 0 && (
        <>
          {pluralize(workflows.length, "workflow")} (
          <Several of={workflows} show={(name) => <WorkflowLink name={name} />} />)
        </>
      )}
      .
    </p>
  );
}

interface Props {
  plural: "workflows" | "scripts";
  name: string;
  /** The one that would become the newest: its number, or `draft-ID`. */
  version: string;
  lead: string;
}

export function ChangeImpact({ plural, name, version, lead }: Props) {
  const { data, error } = useGet(
    `/${plural}/{name}/impact`,
    {
      path: { name },
      query: { version },
    },
    { enabled: ["workflows", "scripts"].includes(plural) },
  ); // other kinds have versions too
  if (error) return <Notice tone="warn">What is downstream is not known: {error.message}</Notice>;
  if (!data?.tables?.length && !data?.workflows?.length) return null;
  return (
    <Notice tone={data.warnings?.length ? "warn" : "plain"}>
      <section className="impact" aria-label="Impact">
        <Downstream lead={lead} of={data} />
        {data.warnings?.map(({ message }) => (
          <p key={message}>
            <strong>{capitalize(message)}.</strong>
          </p>
        ))}
      </section>
    </Notice>
  );
}
