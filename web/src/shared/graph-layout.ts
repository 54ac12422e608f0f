// Lays out a directed graph in columns, each box to the right of all that it reads.

export const BOX_HEIGHT = 40;
const SPACING = 12;
const GAP = 52;
const MARGIN = 16;

export interface Edge {
  source: string;
  target: string;
}

/** A box, or with no height, a stretch of an edge that passes through a column. */
interface Place {
  x: number;
  y: number;
  width: number;
  height: number;
  parents: Place[];
  rank: number;
  lane?: Place;
}

const unplaced = (width: number, height: number): Place => ({ x: 0, y: 0, width, height, parents: [], rank: -1 });

/** Returns the picture's size, each box's place by id, and the edges as one SVG path. */
export function layOut(widths: Map<string, number>, edges: Edge[]) {
  const places = new Map([...widths].map(([id, width]) => [id, unplaced(width, BOX_HEIGHT)]));
  for (const { source, target } of edges) {
    const parent = places.get(source);
    if (parent) places.get(target)?.parents.push(parent);
  }
  const columns: Place[][] = [];
  for (const box of places.values()) {
    columns[rank(box)] ??= [];
    columns[box.rank].push(box);
  }
  for (const box of places.values()) box.parents = box.parents.map((parent) => laneTo(parent, box.rank - 1, columns));
  const size = arrange(columns.filter(Boolean));
  const paths = columns.flat().flatMap((item) => item.parents.map((parent) => path(parent, item)));
  return { ...size, places, path: paths.join(" ") };
}

function rank(box: Place): number {
  if (box.rank < 0) {
    // Set first, so that a cycle ends.
    box.rank = 0;
    box.rank = Math.max(-1, ...box.parents.map(rank)) + 1;
  }
  return box.rank;
}

/** An edge that skips columns gets a lane of its own in each, so that it never runs behind a box. */
function laneTo(start: Place, lastRank: number, columns: Place[][]): Place {
  let item = start;
  while (item.rank < lastRank) {
    if (!item.lane) {
      item.lane = { ...unplaced(0, 0), rank: item.rank + 1, parents: [item] };
      columns[item.lane.rank].push(item.lane);
    }
    item = item.lane;
  }
  return item;
}

/** Each column is centred, and ordered by the height of what its items read, which keeps crossings few. */
function arrange(columns: Place[][]) {
  const heightOf = (column: Place[]) => column.reduce((sum, { height }) => sum + height + SPACING, -SPACING);
  const level = ({ parents }: Place) => parents.reduce((sum, each) => sum + middle(each), 0) / (parents.length || 1);
  const tallest = Math.max(...columns.map(heightOf));
  let x = MARGIN;
  for (const column of columns) {
    const width = Math.max(...column.map((item) => item.width));
    let y = MARGIN + (tallest - heightOf(column)) / 2;
    for (const item of column.sort((a, b) => level(a) - level(b))) {
      Object.assign(item, { x, y, width });
      y += item.height + SPACING;
    }
    x += width + GAP;
  }
  return { width: x - GAP + MARGIN, height: tallest + 2 * MARGIN };
}

const middle = ({ y, height }: Place) => y + height / 2;

function path(from: Place, to: Place): string {
  const [start, end, bend] = [middle(from), middle(to), to.x - GAP / 2];
  const curve = `M${from.x + from.width},${start} C${bend},${start} ${bend},${end} ${to.x},${end}`;
  return `${curve} ${to.height ? "m-6,-4 l6,4 l-6,4" : `h${to.width}`}`;
}
