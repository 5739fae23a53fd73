/** Finds time zones by what people call them (`new york`, `India`), and a workflow's own zone. */
import { at, type Fields, listOf, textOf } from "./value";

const normalized = (text: string) =>
  text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_/.,-]+/g, " ")
    .trim();

const longNames = new Map<string, string>();

/** Such as `India Standard Time`. It is empty for a zone that is newer than the browser. */
function longName(timeZone: string): string {
  if (!longNames.has(timeZone)) {
    try {
      const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longGeneric" });
      longNames.set(timeZone, format.formatToParts().at(-1)?.value ?? "");
    } catch {
      longNames.set(timeZone, "");
    }
  }
  return longNames.get(timeZone) ?? "";
}

/** The best first: its whole name or city, whole words, the start of a word, any part. */
export function searchTimeZones(zones: readonly string[], search: string, most: number) {
  const needle = normalized(search);
  const isCity = (zone: string) => normalized(zone.split("/").at(-1) ?? "") === needle;
  const isNamed = (zone: string) => normalized(zone) === (needle || "utc");
  const wordsOf = (zone: string) => ` ${normalized(zone)} ${normalized(longName(zone))} `;
  const tests = [
    isNamed,
    isCity,
    (zone: string) => !needle || wordsOf(zone).includes(` ${needle} `),
    (zone: string) => wordsOf(zone).includes(` ${needle}`),
    (zone: string) => normalized(zone).replaceAll(" ", "").includes(needle.replaceAll(" ", "")),
  ];
  const found = new Set<string>();
  for (const test of tests) {
    if (found.size < most) for (const zone of zones.filter(test)) found.add(zone);
  }
  return [...found].slice(0, most).map((name) => ({
    name,
    description: longName(name),
    isExact: isNamed(name) || isCity(name),
  }));
}

/** The zone of a run by hand: the workflow's, or that of all its schedules. Else the workspace's holds. */
export function statedZone(workflow: Fields): string | undefined {
  const zones = new Set(
    listOf(workflow.get("schedules")).map((each) => textOf(at(each, "timezone"))),
  );
  const [shared] = zones.size === 1 ? zones : [];
  return textOf(workflow.get("timezone")) || shared || undefined;
}
