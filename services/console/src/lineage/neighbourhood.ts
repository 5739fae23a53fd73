/** Chooses the part of a lineage graph that is drawn, so that any graph gives a readable picture. */
import type { Schemas } from "../api/client";
import { type Health, healthOf, isTrouble, type TableSummary } from "./health";

export const SIDES = ["upstream", "downstream"] as const;
export type Side = (typeof SIDES)[number];
/** How many tables each step from the centre shows unasked, and how many more an expansion does. */
export const PER_STEP = 10;

export interface Lineage {
  tables: Map<string, TableSummary>;
  /** Each table's neighbours. Those in trouble come first, then those that lead to any. */
  next: Record<Side, Map<string, string[]>>;
  /** The worst trouble at a table, or beyond it on that side. */
  trouble: Record<Side, Map<string, Health>>;
}

export function indexLineage(graph: Pick<Schemas["LineageGraph"], "tables" | "edges">): Lineage {
  const tables = new Map(graph.tables.map((table) => [table.id, table]));
  const none = () => new Map([...tables.keys()].map((id) => [id, new Set<string>()]));
  const links = { upstream: none(), downstream: none() };
  for (const { from, to } of graph.edges) {
    if (from === to) continue;
    links.upstream.get(to)?.add(from);
    links.downstream.get(from)?.add(to);
  }
  function spread(back: Map<string, Set<string>>) {
    const trouble = new Map<string, Health>();
    for (const health of ["stale", "failing"] as const) {
      const reached = new Set(graph.tables.filter((t) => t.health === health).map((t) => t.id));
      for (const id of reached) {
        trouble.set(id, health);
        for (const other of back.get(id) ?? []) reached.add(other);
      }
    }
    return trouble;
  }
  const trouble = { upstream: spread(links.downstream), downstream: spread(links.upstream) };
  function ordered(side: Side) {
    const rank = (id: string) =>
      isTrouble(healthOf(tables.get(id) ?? { health: null })) ? 0 : trouble[side].has(id) ? 1 : 2;
    const sorted = (ids: Set<string>) => [...ids].sort().sort((a, b) => rank(a) - rank(b));
    return new Map([...links[side]].map(([id, ids]) => [id, sorted(ids)]));
  }
  const next = { upstream: ordered("upstream"), downstream: ordered("downstream") };
  return { tables, next, trouble };
}

/** A table's neighbours on one side that are not drawn. */
export interface Fold {
  count: number;
  trouble?: Health;
}

/** For each side and table, how many times the user has asked for more. */
export type Expansions = Record<Side, ReadonlyMap<string, number>>;
export const NO_EXPANSIONS: Expansions = { upstream: new Map(), downstream: new Map() };

export function neighbourhood(lineage: Lineage, centre: string, depth: number, asked: Expansions) {
  const reached = { upstream: new Set([centre]), downstream: new Set([centre]) };
  /** For each table, the sources by whose edges it, or they, came into the picture. */
  const branches = new Map([[centre, [] as string[]]]);
  for (const side of SIDES) {
    const shown = reached[side];
    const hidden = (id: string) => lineage.next[side].get(id)?.filter((n) => !shown.has(n)) ?? [];
    function showFirst(id: string, most: number) {
      const first = hidden(id).slice(0, most);
      for (const each of first) {
        shown.add(each);
        if (branches.has(each)) continue; // a cycle has it on both sides
        branches.set(each, side === "downstream" ? [id] : []);
        if (side === "upstream") branches.get(id)?.push(each);
      }
      return first;
    }
    // What is shown unasked comes first, so that an expansion takes nothing away.
    for (let step = 0, front = [centre]; step < depth && front.length; step++) {
      const found: string[] = [];
      // In turns, so that one large fan leaves room for the others.
      for (let turn = 0; turn < PER_STEP; turn++) {
        for (const id of front) if (found.length < PER_STEP) found.push(...showFirst(id, 1));
      }
      front = found;
    }
    for (const id of shown) {
      const times = asked[side].get(id);
      if (times) showFirst(id, times * PER_STEP);
    }
  }
  const all = new Set([...reached.upstream, ...reached.downstream]);
  function foldOf(side: Side, id: string): Fold | undefined {
    const rest = lineage.next[side].get(id)?.filter((each) => !all.has(each));
    if (!reached[side].has(id) || !rest?.length) return undefined;
    const troubles = rest.map((each) => lineage.trouble[side].get(each));
    const trouble = (["failing", "stale"] as const).find((each) => troubles.includes(each));
    return { count: rest.length, trouble };
  }
  return [...all].map((id) => ({
    id,
    sources: lineage.next.upstream.get(id)?.filter((each) => all.has(each)) ?? [],
    branches: branches.get(id) ?? [],
    folds: { upstream: foldOf("upstream", id), downstream: foldOf("downstream", id) },
  }));
}
