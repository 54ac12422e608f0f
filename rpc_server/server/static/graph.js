// Lays out a directed graph in columns, each box to the right of all that it reads.

export const BOX_HEIGHT = 38;
const SPACING = 12;
const GAP = 48;
const MARGIN = 14;

/** Give each box, which has an `id` and a `width`, its `x` and `y`. Returns the size, and the edges as SVG paths. */
export function layOut(boxes, edges) {
  const byId = new Map(boxes.map((box) => [box.id, Object.assign(box, { height: BOX_HEIGHT, parents: [] })]));
  for (const { source, target } of edges) if (byId.has(source)) byId.get(target)?.parents.push(byId.get(source));
  const columns = [];
  for (const box of boxes) (columns[rank(box)] ??= []).push(box);
  for (const box of boxes) box.parents = box.parents.map((parent) => laneTo(parent, box.rank - 1, columns));
  const size = place(columns.filter(Boolean));
  return { ...size, paths: columns.flat().flatMap((item) => item.parents.map((parent) => path(parent, item))) };
}

function rank(box) {
  if (box.rank === undefined) {
    // Set first, so that a cycle ends.
    box.rank = 0;
    box.rank = Math.max(-1, ...box.parents.map(rank)) + 1;
  }
  return box.rank;
}

/** An edge that skips columns gets a lane of its own in each, so that it never runs behind a box. */
function laneTo(item, lastRank, columns) {
  for (; item.rank < lastRank; item = item.lane) {
    if (item.lane) continue;
    item.lane = { rank: item.rank + 1, width: 0, height: 0, parents: [item] };
    columns[item.lane.rank].push(item.lane);
  }
  return item;
}

/** Each column is centred, and ordered by the height of what its items read, which keeps crossings few. */
function place(columns) {
  const heightOf = (column) => column.reduce((sum, { height }) => sum + height + SPACING, -SPACING);
  const level = ({ parents }) => parents.reduce((sum, parent) => sum + middle(parent), 0) / (parents.length || 1);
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

const middle = ({ y, height }) => y + height / 2;

function path(from, to) {
  const [start, end, bend] = [middle(from), middle(to), to.x - GAP / 2];
  const curve = `M${from.x + from.width},${start} C${bend},${start} ${bend},${end} ${to.x},${end}`;
  return `${curve} ${to.height ? "m-6,-4 l6,4 l-6,4" : `h${to.width}`}`;
}
