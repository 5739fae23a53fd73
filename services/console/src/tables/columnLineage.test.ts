import { expect, test } from "vitest";
import { columnsByTable, linkedColumns } from "./columnLineage";

const edge = (from: string, to: string, one: string, other: string) => ({
  from,
  to,
  columns: [{ from: one, to: other }],
});
const EDGES = [edge("a", "b", "x", "ID"), edge("a", "b", "x", "id"), edge("b", "c", "id", "y")];

test("a column's sources and uses are each listed once, whatever its case", () => {
  expect([...linkedColumns(EDGES, "b", "from")]).toEqual([["id", [{ table: "a", column: "x" }]]]);
  expect([...linkedColumns(EDGES, "b", "to")]).toEqual([["id", [{ table: "c", column: "y" }]]]);
});

test("each table has the columns that the edges name", () => {
  expect(Object.fromEntries(columnsByTable(EDGES.slice(1)))).toEqual({ a: "x", b: "id", c: "y" });
});
