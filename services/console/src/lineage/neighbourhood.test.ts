import { expect, test } from "vitest";
import type { TableSummary } from "./health";
import { indexLineage, NO_EXPANSIONS, neighbourhood, PER_STEP } from "./neighbourhood";

function lineageOf(links: string[], healths: Record<string, string> = {}) {
  const edges = links.map((link) => {
    const [from = "", to = ""] = link.split(">");
    return { from, to, workflow: "w", job: "j", columns: [] };
  });
  const ids = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const tables = [...ids].map((id) => ({ id, health: healths[id] ?? null }) as TableSummary);
  return indexLineage({ tables, edges });
}
const fan = (from: string, count: number) =>
  Array.from({ length: count }, (_, n) => `${from}>${from}${String(n).padStart(4, "0")}`);
const idsOf = (drawn: { id: string }[]) => drawn.map(({ id }) => id).sort();
const asking = (id: string, times: number) => ({
  ...NO_EXPANSIONS,
  downstream: new Map([[id, times]]),
});

test("it goes as deep as asked on both sides, and folds the rest", () => {
  const lineage = lineageOf(["a>b", "b>c", "c>d", "d>e", "b>sibling"]);
  const drawn = neighbourhood(lineage, "c", 1, NO_EXPANSIONS);
  expect(idsOf(drawn)).toEqual(["b", "c", "d"]);
  expect(drawn.find(({ id }) => id === "b")?.folds).toEqual({ upstream: { count: 1 } });
  expect(idsOf(neighbourhood(lineage, "c", 1, asking("d", 1)))).toEqual(["b", "c", "d", "e"]);
});

test("of a large fan, what is in trouble or leads to it is drawn first", () => {
  const lineage = lineageOf([...fan("a", 2000), "a1500>far"], { a1999: "stale", far: "failing" });
  const drawn = neighbourhood(lineage, "a", 1, NO_EXPANSIONS);
  expect(drawn.slice(0, 3).map(({ id }) => id)).toEqual(["a", "a1999", "a1500"]);
  expect(drawn[0]?.folds.downstream).toEqual({ count: 2000 - PER_STEP });
  expect(drawn[2]?.folds.downstream).toEqual({ count: 1, trouble: "failing" });
});

test("a large fan leaves room for a small one", () => {
  const drawn = neighbourhood(
    lineageOf(["c>a", "c>b", ...fan("a", 99), "b>z"]),
    "c",
    2,
    NO_EXPANSIONS,
  );
  expect(idsOf(drawn)).toContain("z");
  expect(drawn).toHaveLength(3 + PER_STEP);
});

test("in any graph, cycles too, the picture is bounded and an expansion only adds to it", () => {
  let seed = 7;
  const random = (below: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  for (let round = 0; round < 30; round++) {
    const links = Array.from({ length: 400 }, () => `t${random(90)}>t${random(90)}`);
    const lineage = lineageOf(["t0>t1", ...links]);
    const ids = idsOf(neighbourhood(lineage, "t0", 3, NO_EXPANSIONS));
    const branches = neighbourhood(lineage, "t0", 3, NO_EXPANSIONS).flatMap((t) => t.branches);
    expect(branches).toHaveLength(ids.length - 1);
    expect(ids.length).toBeLessThanOrEqual(1 + 6 * PER_STEP);
    const more = idsOf(neighbourhood(lineage, "t0", 3, asking(ids[random(ids.length)] ?? "", 2)));
    expect(more).toEqual(expect.arrayContaining(ids));
  }
});
