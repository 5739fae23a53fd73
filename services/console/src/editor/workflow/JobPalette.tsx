/** Every job type of the schema, to search and to add. */
import { useState } from "react";
import { JobIcon } from "../../graph/JobIcon";
import { SearchDialog } from "../../ui/SearchDialog";
import { Prose } from "../forms/FieldNotes";
import type { Schema } from "../model/shapes";

interface Props {
  schema: Schema;
  /** The job that the new one will wait for. */
  after?: string;
  onPick: (type: string) => void;
  onClose: () => void;
}

function fit(type: string, description: string, search: string): number {
  if (type.includes(search.replaceAll(" ", "_"))) return type === search ? 3 : 2;
  return description.toLowerCase().includes(search) ? 1 : 0;
}

export function JobPalette({ schema, after, onPick, onClose }: Props) {
  const [typed, setTyped] = useState("");
  const choices = Object.entries(schema.jobs)
    .map(([type, { description }]) => ({
      id: `type-${type}`,
      fit: fit(type, description ?? "", typed.trim().toLowerCase()),
      run: () => onPick(type),
      content: (
        <>
          <JobIcon type={type} />
          <span className="grow job-type">
            <strong>{type}</strong>
            <span className="muted clip">
              <Prose text={description} />
            </span>
          </span>
        </>
      ),
    }))
    .filter((choice) => choice.fit)
    .sort((one, other) => other.fit - one.fit);
  const placeholder = after ? `Add a job after ${after}…` : "Add a job…";
  return (
    <SearchDialog
      label="Job type"
      {...{ placeholder, typed, choices, onClose }}
      onType={setTyped}
    />
  );
}
