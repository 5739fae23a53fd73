/** Follows a run, asking each time only for the jobs that may have changed. */
import { useQuery } from "@tanstack/react-query";
import type { Schemas } from "../api/client";
import { parseExactJson } from "../api/exactJson";
import { useApi } from "../api/workspace";
import { hasEnded } from "../ui/StateBadge";

export type Job = Schemas["JobView"];
export type Item = Schemas["ItemView"];
export type Run = Schemas["RunView"] & Omit<Schemas["RunChanges"], "run">;

/** Does a command, or one of this kind, wait for a supervisor? */
export const hasOpenCommand = (
  run: Schemas["RunView"],
  command?: Schemas["OpenCommand"]["command"],
) => run.open_commands.some((each) => !each.refusal && (!command || each.command === command));

export function useRun(id: string) {
  const api = useApi();
  return useQuery<Run>({
    queryKey: ["run", id],
    enabled: id !== "",
    async queryFn({ client, queryKey, signal }) {
      async function read(since?: number) {
        const params = { path: { run: id }, query: { since } };
        const { run, ...rest } = await parseExactJson<Schemas["RunChanges"]>(
          api.GET("/runs/{run}/changes", { params, signal, parseAs: "text" }),
        );
        return { ...run, ...rest };
      }
      const known = client.getQueryData<Run>(queryKey);
      const now = await read(known?.revision);
      if (!known) return now;
      if (now.state !== known.state || now.version !== known.version) return read();
      const changed = new Map(now.jobs.map((job) => [job.name, job]));
      return { ...now, jobs: known.jobs.map((job) => changed.get(job.name) ?? job) };
    },
    // One that has ended may be rerun by someone else.
    refetchInterval: ({ state: { data } }) =>
      data && (!hasEnded(data.state) || hasOpenCommand(data)) ? 600 : 5000,
  });
}
