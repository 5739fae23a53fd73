/** Follows one log of one attempt, asking each time only for what is new. */
import { useQuery } from "@tanstack/react-query";
import { useApi } from "../api/workspace";
import { appendText } from "./logText";

export interface LogAddress {
  run: string;
  job: string;
  attempt: number;
  item?: number | null;
  stream: "submit" | "run";
}

interface Log {
  lines: string[];
  /** Is the beginning left out? */
  cut: boolean;
  /** The bytes of its middle that were never stored. */
  leftOut: number;
  end: number;
  ended: boolean;
}

/** Browsers cannot scroll through much more. */
const MOST_LINES = 400_000;

export const logParams = ({ run, job, ...query }: LogAddress, offset = 0) => ({
  path: { run, job },
  query: { ...query, offset },
});

/** With `tail`, it begins that many bytes before the end. */
export function useLog(address: LogAddress, tail = 0) {
  const api = useApi();
  return useQuery<Log>({
    queryKey: ["log", address, tail],
    async queryFn({ client, queryKey, signal }) {
      const known = client.getQueryData<Log>(queryKey);
      const { data = "", response } = await api.GET("/runs/{run}/jobs/{job}/logs", {
        params: logParams(address, known?.end ?? -tail),
        parseAs: "text",
        signal,
      });
      const header = (name: string) => response.headers.get(`Headrace-Log-${name}`);
      const ended = header("Ended") === "true";
      if (known && !data) return ended === known.ended ? known : { ...known, ended };
      const midway = !known && header("Start") !== "0";
      const lines = appendText(known?.lines ?? [], data);
      if (midway && lines.length > 2) lines.shift(); // only the end of a line
      const cut = midway || !!known?.cut || lines.length > MOST_LINES;
      const leftOut = (known?.leftOut ?? 0) + Number(header("Left-Out"));
      return { lines: lines.slice(-MOST_LINES), cut, leftOut, end: Number(header("End")), ended };
    },
    structuralSharing: false,
    refetchInterval: ({ state }) => !state.data?.ended && 1000,
    gcTime: 5000,
  });
}
