import { useQuery } from "@tanstack/react-query";
import type { Schemas } from "../api/client";
import { parseExactJson } from "../api/exactJson";
import { useApi } from "../api/workspace";
import { Pending } from "../ui/EmptyState";
import { Notice } from "../ui/Notice";
import { wholeText } from "./cells";
import type { LogAddress } from "./useLog";
import "./output.css";

const CHANGES = {
  truncated: "This is only its beginning: the output was over 512 KiB, and the rest was not kept.",
  masked: "It held a secret, which is replaced by ***.",
  replaced: "It held bytes that are not text, which are replaced by \ufffd.",
};

/** The output that an attempt returned. */
export function JobOutput({ run, job, attempt, item }: Omit<LogAddress, "stream">) {
  const api = useApi();
  const params = { path: { run, job }, query: { attempt, item } };
  const { data, error } = useQuery({
    queryKey: ["output", params],
    queryFn: ({ signal }) =>
      parseExactJson<Schemas["AttemptOutput"]>(
        api.GET("/runs/{run}/jobs/{job}/output", { params, parseAs: "text", signal }),
      ),
    staleTime: "static",
    gcTime: 5000,
  });
  if (!data) return <Pending error={error} />;
  return (
    <div className="output">
      {data.output_changed && <Notice tone="warn">{CHANGES[data.output_changed]}</Notice>}
      <pre className="job-output padded" tabIndex={0}>
        {wholeText(data.output)}
      </pre>
    </div>
  );
}
