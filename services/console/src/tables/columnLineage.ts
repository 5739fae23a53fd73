/** What the edges of a lineage graph say about columns. */
import type { Schemas } from "../api/client";

type Edges = Pick<Schemas["LineageEdge"], "from" | "to" | "columns">[];
export type ColumnName = { table: string; column: string };

/** For each column of a table, in lower case: the columns that it is made from, or goes into. */
export function linkedColumns(edges: Edges, table: string, far: "from" | "to") {
  const near = far === "from" ? "to" : "from";
  const found = new Map<string, Map<string, ColumnName>>();
  for (const edge of edges.filter((each) => each[near] === table)) {
    for (const pair of edge.columns) {
      const [own, other] = [pair[near].toLowerCase(), { table: edge[far], column: pair[far] }];
      found.set(own, (found.get(own) ?? new Map()).set(JSON.stringify(other), other));
    }
  }
  return new Map([...found].map(([own, others]) => [own, [...others.values()]]));
}

/** For each table, the columns of it that the edges name. */
export function columnsByTable(edges: Edges): Map<string, string> {
  const found = new Map<string, Set<string>>();
  for (const edge of edges) {
    for (const end of ["from", "to"] as const) {
      const names = found.get(edge[end]) ?? new Set();
      for (const pair of edge.columns) names.add(pair[end]);
      found.set(edge[end], names);
    }
  }
  return new Map([...found].map(([table, names]) => [table, [...names].join(", ")]));
}
