/** Each cancel, rerun and mark that is recorded and has not been carried out. */
import type { Schemas } from "../api/client";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";

export function OpenCommands({ run }: { run: Schemas["RunView"] }) {
  return run.open_commands.map(({ command, job, item, state, by, at, refusal }) => (
    <Notice key={at} tone="warn">
      The {job ? `mark of ${item == null ? "" : `item ${item} of `}${job} as ${state}` : command}{" "}
      that {by} asked for at <Time at={at} exact />{" "}
      {refusal ? (
        <>
          <strong>was refused</strong>: {refusal}.
        </>
      ) : (
        <>
          is <strong>recorded and not yet carried out</strong>. It waits for a supervisor, and need
          not be repeated.
        </>
      )}
    </Notice>
  ));
}
