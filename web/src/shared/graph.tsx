// The lineage picture. Data flows from left to right.

import type { Signal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Select } from "./controls";
import { classes } from "./format";
import { BOX_HEIGHT, type Edge, layOut } from "./graph-layout";
import "./graph.css";

/** More boxes than this are no longer a picture. */
export const MAX_BOXES = 300;
// The width of a letter, in the font that graph.css gives the picture.
const CHARACTER = 7.3;
const DEPTHS = [
  [1, "1 step"],
  [2, "2 steps"],
  [3, "3 steps"],
  [5, "5 steps"],
  [0, "All steps"],
] as const;

export interface GraphNode {
  id: string;
  unique_id: string;
  name: string;
  resource_type: string;
  column: string | null;
  /** Steps from the origin: negative upstream, positive downstream. */
  depth: number;
  /** Whether it has neighbours further out that the graph leaves out. */
  cut_off?: boolean;
}

export interface Lineage {
  /** The origin comes first. */
  nodes: GraphNode[];
  edges: Edge[];
}

/** How many steps to draw. Zero means all. */
export const DepthSelect = ({ depth }: { depth: Signal<number> }) => (
  <Select label="Steps to show" value={depth} choices={DEPTHS} />
);

export function Graph({ lineage, open }: { lineage: Lineage; open: (node: GraphNode) => void }) {
  const nodes = useMemo(() => nearest(lineage), [lineage]);
  const { width, height, places, path } = useMemo(
    () => layOut(new Map(nodes.map((node) => [node.id, boxWidth(node)])), lineage.edges),
    [nodes],
  );
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [view, origin] = [frame.current!, places.get(nodes[0].id)!];
    view.scrollTo(origin.x + (origin.width - view.clientWidth) / 2, origin.y + (BOX_HEIGHT - view.clientHeight) / 2);
  }, [nodes[0].id, width, height]);
  return (
    <>
      <div class="graph scroll" ref={frame}>
        <svg width={width} height={height} role="group" aria-label="Lineage graph">
          <path d={path} />
          {nodes.map((node) => (
            <Box key={node.id} node={node} place={places.get(node.id)!} origin={node === nodes[0]} open={open} />
          ))}
        </svg>
      </div>
      <CutOffNote nodes={nodes} full={nodes.length < lineage.nodes.length} />
    </>
  );
}

/** The boxes that fit, nearest first. Those that lose a neighbour to the limit are marked. */
function nearest({ nodes, edges }: Lineage): GraphNode[] {
  const kept = nodes.toSorted((a, b) => Math.abs(a.depth) - Math.abs(b.depth)).slice(0, MAX_BOXES);
  const ids = new Set(kept.map(({ id }) => id));
  const cut = new Set(
    edges.flatMap(({ source, target }) => (ids.has(source) && ids.has(target) ? [] : [source, target])),
  );
  return kept.map((node) => (cut.has(node.id) ? { ...node, cut_off: true } : node));
}

const boxWidth = ({ name, column, resource_type, cut_off }: GraphNode) =>
  Math.max(name.length, (column ?? resource_type).length + (cut_off ? 6 : 0), 8) * CHARACTER + 22;

interface BoxProps {
  node: GraphNode;
  place: { x: number; y: number; width: number };
  origin: boolean;
  open: (node: GraphNode) => void;
}

function Box({ node, place: { x, y, width }, origin, open }: BoxProps) {
  const { name, column, resource_type, cut_off } = node;
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey) return;
    // Opening may move the focus to the editor, which would then get this key too.
    event.preventDefault();
    open(node);
  };
  return (
    <g
      class={classes(origin ? "origin" : resource_type, cut_off && "cut-off")}
      transform={`translate(${x} ${y})`}
      role="link"
      aria-label={column ? `${name}.${column}` : name}
      tabindex={0}
      onClick={() => open(node)}
      onKeyDown={onKeyDown}
    >
      <rect width={width} height={BOX_HEIGHT} rx={6} />
      <text x={10} y={17}>
        {column ?? name}
      </text>
      <text x={10} y={31} class="kind">
        {column ? name : resource_type}
      </text>
      {cut_off && (
        <text x={width - 8} y={column ? 17 : 31} class="more">
          +more
        </text>
      )}
    </g>
  );
}

function CutOffNote({ nodes, full }: { nodes: GraphNode[]; full: boolean }) {
  const names = [...new Set(nodes.filter((node) => node.cut_off).map((node) => node.name))];
  if (!names.length) return null;
  const others = names.length > 3 ? ` and ${names.length - 3} more` : "";
  return (
    <p class="caption warning" role="status">
      The graph is cut off at {names.slice(0, 3).join(", ")}
      {others}. {full ? `Only the nearest ${MAX_BOXES} boxes are drawn.` : "Show more steps, or open a dashed box."}
    </p>
  );
}
