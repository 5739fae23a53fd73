/** Finds time zones by what people call them: `new york`, `São Paulo`, `India`. */

const folded = (text: string) =>
  text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_/.,-]+/g, " ")
    .trim();

const spoken = new Map<string, string>();

/** Such as `India Standard Time`. It is empty for a zone that is newer than the browser. */
function spokenName(timeZone: string): string {
  if (!spoken.has(timeZone)) {
    try {
      const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longGeneric" });
      spoken.set(timeZone, format.formatToParts().at(-1)?.value ?? "");
    } catch {
      spoken.set(timeZone, "");
    }
  }
  return spoken.get(timeZone) ?? "";
}

/** The best first: its whole name or city, whole words, the start of a word, any part. */
export function zonesLike(zones: readonly string[], search: string, most: number) {
  const sought = folded(search);
  const isCity = (zone: string) => folded(zone.split("/").at(-1) ?? "") === sought;
  const isNamed = (zone: string) => folded(zone) === (sought || "utc");
  const wordsOf = (zone: string) => ` ${folded(zone)} ${folded(spokenName(zone))} `;
  const tests = [
    isNamed,
    isCity,
    (zone: string) => !sought || wordsOf(zone).includes(` ${sought} `),
    (zone: string) => wordsOf(zone).includes(` ${sought}`),
    (zone: string) => folded(zone).replaceAll(" ", "").includes(sought.replaceAll(" ", "")),
  ];
  const found = new Set<string>();
  for (const test of tests) {
    if (found.size < most) for (const zone of zones.filter(test)) found.add(zone);
  }
  return [...found].slice(0, most).map((name) => ({
    name,
    description: spokenName(name),
    isExact: isNamed(name) || isCity(name),
  }));
}
