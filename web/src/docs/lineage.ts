// Walks the project's graph of nodes, or of columns, outwards from one.

import { type GraphNode, type Lineage, MAX_BOXES } from "../shared/graph";
import { childrenOf, type DocColumn, type DocNode, findColumn, nodesById } from "./site";

interface Point {
  node: DocNode;
  column?: string;
}

const idOf = ({ node, column }: Point) => (column ? `${node.unique_id} ${column}` : node.unique_id);

function originsOf(column: DocColumn | undefined): Point[] {
  return (column?.origins ?? []).flatMap(([uniqueId, name]) => {
    const node = nodesById.get(uniqueId);
    return node ? [{ node, column: findColumn(node, name)?.name ?? name }] : [];
  });
}

function inputs({ node, column }: Point): Point[] {
  if (column) return originsOf(findColumn(node, column)).filter((origin) => origin.node !== node);
  return (node.parents ?? []).flatMap((id) => nodesById.get(id) ?? []).map((parent) => ({ node: parent }));
}

function outputs({ node, column }: Point): Point[] {
  const children = childrenOf(node.unique_id);
  if (!column) return children.map((child) => ({ node: child }));
  const reads = (reader: DocColumn) => originsOf(reader).some((each) => each.node === node && each.column === column);
  return children.flatMap((child) =>
    (child.columns ?? []).filter(reads).map(({ name }) => ({ node: child, column: name })),
  );
}

/** `steps` is how far to go each way. Zero means as far as there is room for. */
export function lineageOf(start: Point, steps: number): Lineage {
  const box = (point: Point, depth: number): GraphNode => {
    const { unique_id, label: name, resource_type } = point.node;
    return { id: idOf(point), unique_id, name, resource_type, column: point.column ?? null, depth };
  };
  const boxes = new Map([[idOf(start), box(start, 0)]]);
  const edges: Lineage["edges"] = [];
  // Breadth first, and both ways in turn, so that what is left out is what is farthest away.
  const queue = [-1, 1].map((sign) => ({ point: start, distance: 0, sign }));
  for (const { point, distance, sign } of queue) {
    for (const other of (sign < 0 ? inputs : outputs)(point)) {
      const [here, there] = [idOf(point), idOf(other)];
      if (!boxes.has(there)) {
        if (steps && distance === steps) {
          boxes.get(here)!.cut_off = true;
          continue;
        }
        boxes.set(there, box(other, sign * (distance + 1)));
        // Those past the limit are not drawn. They are there so that the picture can tell where it is cut off.
        if (boxes.size <= MAX_BOXES) queue.push({ point: other, distance: distance + 1, sign });
      }
      edges.push(sign < 0 ? { source: there, target: here } : { source: here, target: there });
    }
  }
  return { nodes: [...boxes.values()], edges };
}
