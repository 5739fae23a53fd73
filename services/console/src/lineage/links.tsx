/** Links to tables, workflows and jobs, alone or in lists. */
import { Fragment, type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { definitionHref, tableHref } from "../api/hrefs";

export const TableLink = ({ id }: { id: string }) => (
  <Link className="link" href={tableHref(id)}>
    {id}
  </Link>
);

export const WorkflowLink = ({ name }: { name: string }) => (
  <Link className="link" href={definitionHref("Workflow", name)}>
    {name}
  </Link>
);

/** An input of `upstream`. No workflow's name has a slash. */
export const InputLink = ({ name }: { name: string }) =>
  name.includes("/") ? <TableLink id={name} /> : <WorkflowLink name={name} />;

export const JobLink = ({ workflow, job }: Schemas["JobName"]) => (
  <Link className="link" href={`/workflows/${workflow}?${new URLSearchParams({ job })}`}>
    {workflow} / {job}
  </Link>
);

interface Props<T> {
  of: readonly T[];
  show: (item: T) => ReactNode;
  most?: number;
}

/** The first few with commas between them, and the rest on request. */
export function Several<T>({ of, show, most = 5 }: Props<T>) {
  const [isWhole, setWhole] = useState(false);
  const shown = isWhole ? of : of.slice(0, most);
  return (
    <span>
      {shown.map((item, index) => (
        <Fragment key={index}>
          {index > 0 && ", "}
          {show(item)}
        </Fragment>
      ))}
      {shown.length < of.length && (
        <>
          {" "}
          <button type="button" className="text-button" onClick={() => setWhole(true)}>
            and {(of.length - shown.length).toLocaleString("en")} more
          </button>
        </>
      )}
    </span>
  );
}
