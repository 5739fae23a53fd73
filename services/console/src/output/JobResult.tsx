import { useQuery } from "@tanstack/react-query";
import type { Schemas } from "../api/client";
import { parseExactJson } from "../api/exactJson";
import { useApi } from "../api/workspace";
import { toast } from "../browser/toast";
import { DownloadButton } from "../ui/DownloadButton";
import { Pending } from "../ui/EmptyState";
import { ResultTable } from "./ResultTable";
import type { LogAddress } from "./useLog";

const PATH = "/runs/{run}/jobs/{job}/result";
const FORMATS = [
  { format: "csv", ending: "csv", label: "CSV" },
  { format: "exact-csv", ending: "csv", label: "Exact CSV" },
  { format: "xlsx", ending: "xlsx", label: "Excel" },
  { format: "parquet", ending: "parquet", label: "Parquet" },
] as const;

function warnOfEscapes<Answer extends { response: Response }>(answer: Answer) {
  const marked = Number(answer.response.headers.get("Headrace-Marked"));
  if (marked) {
    const texts = marked === 1 ? "1 text has" : `${marked.toLocaleString()} texts have`;
    toast(`${texts} a ' put in front, against formulas. Exact CSV changes nothing.`);
  }
  return answer;
}

/** The table that an attempt returned, with its downloads. */
export function JobResult({ run, job, attempt, item }: Omit<LogAddress, "stream">) {
  const api = useApi();
  const [path, query] = [
    { run, job },
    { attempt, item },
  ];
  const { data, error } = useQuery({
    queryKey: ["result", path, query],
    queryFn: ({ signal }) =>
      parseExactJson<Schemas["Table"]>(
        api.GET(PATH, { params: { path, query }, parseAs: "text", signal }),
      ),
    staleTime: "static",
    gcTime: 5000,
  });
  if (!data) return <Pending error={error} />;
  const isFrame = typeof data.total_rows === "number";
  const lacking = isFrame ? data.truncated && "xlsx" : "parquet";
  const actions = FORMATS.filter(({ format }) => format !== lacking).map(
    ({ format, ending, label }) => {
      const params = { path, query: { ...query, format } };
      const request = () => api.GET(PATH, { params, parseAs: "blob" }).then(warnOfEscapes);
      return (
        <DownloadButton key={format} name={`${job}.${ending}`} request={request}>
          {label}
        </DownloadButton>
      );
    },
  );
  return <ResultTable table={data} actions={actions} />;
}
