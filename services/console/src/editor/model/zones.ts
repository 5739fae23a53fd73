import { at, type Fields, listOf, textOf } from "./value";

/** The zone of a run by hand: the workflow's, or that of all its schedules. Else the workspace's holds. */
export function statedZone(workflow: Fields): string | undefined {
  const zones = new Set(
    listOf(workflow.get("schedules")).map((each) => textOf(at(each, "timezone"))),
  );
  const [shared] = zones.size === 1 ? zones : [];
  return textOf(workflow.get("timezone")) || shared || undefined;
}
