/** Jobs and what they wait for, laid out by itself. It fills the flex column that it stands in. */
import {
  Background,
  Controls,
  type Edge,
  Handle,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useViewportStore,
} from "@xyflow/react";
import {
  type KeyboardEvent,
  memo,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useMemo,
  useState,
} from "react";
import type { State } from "../api/client";
import { StateBadge, toneOf } from "../ui/StateBadge";
import { handlesOf } from "./handles";
import { JobIcon } from "./JobIcon";
import { layout, NODE } from "./layout";
import "@xyflow/react/dist/base.css";
import "./graph.css";

interface GraphJob {
  name: string;
  type: string;
  after?: string[];
  state?: State;
  /** Shown after the type: a duration, a count of mistakes. */
  note?: string;
  invalid?: boolean;
}

interface Props {
  jobs: GraphJob[];
  selected?: string | null;
  onSelect?: (name: string | null) => void;
  /** With these the graph can be edited: by dragging between handles, and with the Delete key. */
  onConnect?: (from: string, to: string) => void;
  onDelete?: (jobs: string[], edges: { from: string; to: string }[]) => void;
  /** React Flow's `Panel`s. */
  children?: ReactNode;
}

type JobNode = Node<Omit<GraphJob, "after">>;

const Job = memo(({ data, isConnectable }: NodeProps<JobNode>) => (
  <div
    className="job-node"
    data-tone={data.invalid ? "bad" : data.state ? toneOf(data.state) : "plain"}
  >
    <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
    <JobIcon type={data.type} />
    <div className="grow">
      <div className="clip" title={data.name}>
        {data.name}
      </div>
      <small className="clip">{[data.type, data.note].filter(Boolean).join(" · ")}</small>
    </div>
    {data.state && <StateBadge state={data.state} variant="icon" />}
    <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
  </div>
));
const NODE_TYPES = { job: Job };
const FIT = { maxZoom: 1, minZoom: 0.5, padding: 24 };
const HANDLES = handlesOf(NODE);

export function JobGraph({ jobs, selected, onSelect, onConnect, onDelete, children }: Props) {
  const [selectedEdge, setSelectedEdge] = useState<string>();
  // By the jobs' numbers, so that typing a name does not lay the graph out again.
  const shape = useMemo(() => {
    const numbers = new Map(jobs.map(({ name }, index) => [name, `${index}`]));
    const waits = jobs.map(({ after }) =>
      [...new Set(after)].flatMap((each) => numbers.get(each) ?? []),
    );
    return JSON.stringify(waits.map((after, index) => [`${index}`, after]));
  }, [jobs]);
  const arranged = useMemo(() => layout(JSON.parse(shape)), [shape]);
  const { places, links } = useMemo(() => {
    const places: typeof arranged = new Map();
    for (const [index, place] of arranged) places.set(jobs[Number(index)]?.name ?? "", place);
    const links = jobs.flatMap(({ name: target, after }) =>
      [...new Set(after)].filter((each) => places.has(each)).map((source) => ({ source, target })),
    );
    return { places, links };
  }, [arranged, jobs]);
  const nodes = useMemo(
    () =>
      jobs.map(
        ({ after: _, ...data }): JobNode => ({
          id: data.name,
          type: "job",
          data,
          position: places.get(data.name) ?? { x: 0, y: 0 },
          selected: data.name === selected && !selectedEdge,
          ariaLabel: [data.name, data.type, data.state].filter(Boolean).join(", "),
          ...NODE,
          measured: NODE,
          handles: HANDLES,
        }),
      ),
    [jobs, places, selected, selectedEdge],
  );
  const edges = useMemo(
    () =>
      links.map(({ source, target }): Edge => {
        const id = `${source} ${target}`;
        const near = links.length < 200 && (source === selected || target === selected);
        const ariaLabel = `${target} waits for ${source}`;
        return {
          id,
          source,
          target,
          ariaLabel,
          selected: id === selectedEdge,
          className: near ? "near" : "",
          selectable: !!onDelete,
        };
      }),
    [links, selected, selectedEdge, onDelete],
  );
  // React Flow's own key would also act while the focus is anywhere else on the page.
  function deleteFocused({ key, repeat, target }: KeyboardEvent) {
    if (repeat || !["Delete", "Backspace"].includes(key)) return;
    const id = (target as Element).closest(".selected")?.getAttribute("data-id");
    const edge = edges.find((each) => each.selected && each.id === id);
    if (edge) onDelete?.([], [{ from: edge.source, to: edge.target }]);
    else if (id) onDelete?.([id], []);
  }
  return (
    <div className={onConnect ? "job-graph editable" : "job-graph"}>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        minZoom={0.15}
        maxZoom={1.5}
        nodesDraggable={false}
        nodesConnectable={!!onConnect}
        edgesFocusable={!!onDelete}
        onlyRenderVisibleElements={jobs.length > 100}
        deleteKeyCode={null}
        onKeyDown={deleteFocused}
        multiSelectionKeyCode={null}
        selectionKeyCode={null}
        onNodesChange={(changes) => {
          const chosen = [...changes].find((change) => change.type === "select" && change.selected);
          if (chosen && "id" in chosen) onSelect?.(chosen.id);
        }}
        onEdgesChange={(changes) => {
          const chosen = [...changes].find((change) => change.type === "select" && change.selected);
          setSelectedEdge(chosen && "id" in chosen ? chosen.id : undefined);
        }}
        onNodeClick={(_, { id }) => onSelect?.(id)}
        onPaneClick={() => onSelect?.(null)}
        onConnect={({ source, target }) => onConnect?.(source, target)}
      >
        <Background gap={18} />
        <Controls
          orientation="horizontal"
          showInteractive={false}
          fitViewOptions={{ ...FIT, minZoom: 0.15 }}
        />
        <AutoFit {...{ shape, places, selected }} />
        {children}
      </ReactFlow>
    </div>
  );
}

/** Shows the whole graph whenever its shape or room changes or, if that cannot be read, the selected job. */
function AutoFit({
  shape,
  places,
  selected,
}: {
  shape: string;
  places: ReturnType<typeof layout>;
  selected?: string | null;
}) {
  const flow = useReactFlow();
  const frame = useEffectEvent(async () => {
    await flow.fitView(FIT);
    const [first] = places.keys();
    if (first === undefined || flow.getZoom() > FIT.minZoom) return;
    await flow.fitView({
      maxZoom: 0.8,
      nodes: [{ id: selected && places.has(selected) ? selected : first }],
    });
  });
  const width = useViewportStore((view) => view.width);
  const height = useViewportStore((view) => view.height);
  const size = width * height;
  useEffect(() => {
    if (shape && size) void frame();
  }, [shape, size]);
  // A job that was chosen by its name may be anywhere, and only those in view are drawn.
  const follow = useEffectEvent((name: string) => {
    const place = places.get(name);
    const { x, y, zoom } = flow.getViewport();
    if (!place || !size) return;
    const [left, top] = [place.x * zoom + x, place.y * zoom + y];
    const isInView =
      left > -NODE.width * zoom && top > -NODE.height * zoom && left < width && top < height;
    if (!isInView) void flow.fitView({ maxZoom: zoom, nodes: [{ id: name }] });
  });
  useEffect(() => {
    if (selected) follow(selected);
  }, [selected]);
  return null;
}
