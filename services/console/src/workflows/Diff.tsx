import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import type { Schemas } from "../api/client";
import { pluralize } from "../format/text";
import { Button } from "../ui/Button";
import { Pending } from "../ui/EmptyState";
import { diffLines } from "./diffLines";
import "./workflows.css";

const TONES: Record<string, string> = { added: "good", removed: "bad", hunk: "plain" };
const LINES_AT_ONCE = 3000;

interface Props {
  query: UseQueryResult<Schemas["Comparison"]>;
  same: ReactNode;
}

/** The answer of a `compare` route, or `same` if nothing differs. */
export function Diff({ query: { data, error }, same }: Props) {
  const [most, setMost] = useState(LINES_AT_ONCE);
  const lines = useMemo(() => (data?.diff ? diffLines(data.diff) : []), [data]);
  if (!data) return <Pending error={error} />;
  if (!lines.length) return same;
  return (
    <pre className="diff" tabIndex={0}>
      {lines.slice(0, most).map(({ kind, text }, index) =>
        kind === "file" ? (
          <strong key={index}>{text}</strong>
        ) : (
          <span key={index} data-tone={TONES[kind]}>
            {text}
          </span>
        ),
      )}
      {lines.length > most && (
        <Button onClick={() => setMost(most * 2)}>
          Show more: {pluralize(lines.length - most, "line")} left
        </Button>
      )}
    </pre>
  );
}
