/** The tables around one table. It fills the flex column that it stands in. */
import {
  Background,
  Controls,
  type Edge,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useViewportStore,
} from "@xyflow/react";
import { Eye, FileText, Globe, Minus, Table2 } from "lucide-react";
import { memo, useEffect, useEffectEvent, useMemo, useState } from "react";
import { Link } from "wouter";
import { handlesOf } from "../graph/handles";
import { layout } from "../graph/layout";
import { framing, type Place } from "./framing";
import { HEALTHS, healthOf, type TableSummary } from "./health";
import {
  type Fold,
  type Lineage,
  NO_EXPANSIONS,
  neighbourhood,
  SIDES,
  type Side,
} from "./neighbourhood";
import { TableHealth } from "./TableHealth";
import "@xyflow/react/dist/base.css";
import "../graph/graph.css";
import "./lineage.css";

const SIZE = { width: 204, height: 48 };
const GAP = { x: 64, y: 14 };
const HANDLES = handlesOf(SIZE);
/** A larger picture is laid out as a tree, with a column for each step, and its other edges faint. */
const MOST_IN_FULL = 15;
const ARROW = { type: MarkerType.ArrowClosed, width: 14, height: 14, color: "var(--muted)" };
const ICONS = { table: Table2, file: FileText, api: Globe };

type TableNode = Node<{
  table: TableSummary;
  href: string;
  note?: string;
  isCentre: boolean;
  folds: Record<Side, Fold | undefined>;
  expanded: Side[];
  expand: (side: Side, more: boolean) => void;
}>;

const TableBox = memo(({ data }: NodeProps<TableNode>) => {
  const { table, href, note, isCentre } = data;
  const health = healthOf(table);
  const Icon = table.view ? Eye : ICONS[table.kind];
  const about = note ?? [table.connection, HEALTHS[health].word].filter(Boolean).join(" · ");
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <Link
        className="job-node table-node"
        data-tone={HEALTHS[health].tone}
        href={href}
        title={table.id}
        aria-current={isCentre || undefined}
        draggable={false}
      >
        <Icon />
        <div className="grow">
          <div className="clip">{table.name}</div>
          <small className="clip">{about}</small>
        </div>
        <TableHealth health={health} variant="icon" />
      </Link>
      {SIDES.map((side) => (
        <FoldButtons key={side} side={side} {...data} />
      ))}
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </>
  );
});
const NODE_TYPES = { table: TableBox };

function FoldButtons({ side, table, folds, expanded, expand }: TableNode["data"] & { side: Side }) {
  const fold = folds[side];
  const trouble = fold?.trouble && HEALTHS[fold.trouble];
  const warning = trouble ? `. Something there is ${fold.trouble}` : "";
  const more = `Show more ${side} of ${table.id}: ${fold?.count} folded${warning}`;
  const fewer = `Show fewer ${side} of ${table.id}`;
  return (
    <div className={`folds nopan ${side}`}>
      {fold && (
        <button
          type="button"
          data-tone={trouble?.tone ?? "plain"}
          aria-label={more}
          title={more}
          onClick={() => expand(side, true)}
        >
          {trouble && <trouble.icon />}+{fold.count}
        </button>
      )}
      {expanded.includes(side) && (
        <button
          type="button"
          data-tone="plain"
          aria-label={fewer}
          title={fewer}
          onClick={() => expand(side, false)}
        >
          <Minus />
        </button>
      )}
    </div>
  );
}

interface Props {
  lineage: Lineage;
  centre: string;
  depth: number;
  hrefOf: (id: string) => string;
  /** What to say under a table's name, in place of its connection and health. */
  notes?: Map<string, string>;
}

export function LineageGraph({ lineage, centre, depth, hrefOf, notes }: Props) {
  const [asked, setAsked] = useState(NO_EXPANSIONS);
  const [opened, setOpened] = useState<{ id: string; before: Set<string> }>();
  const [pointed, setPointed] = useState<string>();
  const drawn = useMemo(
    () => neighbourhood(lineage, centre, depth, asked),
    [lineage, centre, depth, asked],
  );
  const isTree = drawn.length > MOST_IN_FULL;
  // As text, so that news of the same tables does not lay the graph out again.
  const shape = JSON.stringify(
    drawn.map(({ id, sources, branches }) => [id, isTree ? branches : sources]),
  );
  const places = useMemo(() => layout(JSON.parse(shape), SIZE, GAP), [shape]);
  const nodes = useMemo(
    () =>
      drawn.flatMap(({ id, folds }): TableNode[] => {
        const table = lineage.tables.get(id);
        function expand(side: Side, more: boolean) {
          const times = more ? (asked[side].get(id) ?? 0) + 1 : 0;
          setAsked({ ...asked, [side]: new Map(asked[side]).set(id, times) });
          setOpened({ id, before: new Set(places.keys()) });
        }
        if (!table) return [];
        const expanded = SIDES.filter((side) => asked[side].get(id));
        const own = { href: hrefOf(id), note: notes?.get(id), isCentre: id === centre };
        const data = { table, folds, expanded, expand, ...own };
        const position = places.get(id) ?? { x: 0, y: 0 };
        return [{ id, type: "table", data, position, ...SIZE, measured: SIZE, handles: HANDLES }];
      }),
    [drawn, places, lineage, asked, centre, hrefOf, notes],
  );
  const edges = useMemo(
    () =>
      drawn.flatMap(({ id: target, sources, branches }) =>
        sources.map(
          (source): Edge => ({
            id: JSON.stringify([source, target]),
            source,
            target,
            markerEnd: ARROW,
            ariaLabel: `${target} is made from ${source}`,
            className:
              source === pointed || target === pointed
                ? "near"
                : isTree && !branches.includes(source)
                  ? "faint"
                  : "",
          }),
        ),
      ),
    [drawn, isTree, pointed],
  );
  const isNew = (id: string) => id === opened?.id || !opened?.before.has(id);
  return (
    <section className="job-graph lineage-graph" aria-label="Lineage graph">
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        minZoom={0.15}
        maxZoom={1.5}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        onlyRenderVisibleElements={nodes.length > 100}
        deleteKeyCode={null}
        onNodeMouseEnter={(_, { id }) => setPointed(id)}
        onNodeMouseLeave={() => setPointed(undefined)}
      >
        <Background gap={18} />
        <Controls orientation="horizontal" showInteractive={false} />
        <Frame
          places={[...places].flatMap(([id, place]) => (isNew(id) ? [place] : []))}
          anchor={places.get(opened?.id ?? centre)}
          occasion={opened}
        />
      </ReactFlow>
    </section>
  );
}

interface FrameProps {
  /** The places of the tables to show, and of the one among them that must be in view. */
  places: Place[];
  anchor?: Place;
  /** It frames them at first, and again when this or its room changes. */
  occasion?: object;
}

function Frame({ places, anchor, occasion }: FrameProps) {
  const flow = useReactFlow();
  const width = useViewportStore((view) => view.width);
  const height = useViewportStore((view) => view.height);
  const frame = useEffectEvent(() => {
    const most = occasion ? flow.getZoom() : 1;
    if (anchor) void flow.setViewport(framing(places, anchor, SIZE, { width, height }, most));
  });
  useEffect(() => {
    if ((width && height) || occasion) frame();
  }, [width, height, occasion]);
  return null;
}
