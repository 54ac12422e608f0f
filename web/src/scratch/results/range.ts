// The selected cells of a grid.

import { clamp, withControl } from "../../shared/format";
import type { Table } from "./table";

export interface Point {
  row: number;
  column: number;
}

/** A rectangle, from where the selecting began to where it is now. */
export interface CellRange {
  anchor: Point;
  head: Point;
}

export const bounds = ({ anchor, head }: CellRange) => ({
  top: Math.min(anchor.row, head.row),
  bottom: Math.max(anchor.row, head.row),
  left: Math.min(anchor.column, head.column),
  right: Math.max(anchor.column, head.column),
});

export const within = (table: Table, { row, column }: Point): Point => ({
  row: clamp(row, 0, table.length - 1),
  column: clamp(column, 0, table.columns.length - 1),
});

/** The range between two places. A row or column of -1 is a heading, which stands for all that it heads. */
export function between(table: Table, start: Point, end: Point): CellRange {
  const anchor = { row: start.row < 0 ? Infinity : start.row, column: start.column < 0 ? Infinity : start.column };
  const head = { row: start.row < 0 ? 0 : end.row, column: start.column < 0 ? 0 : end.column };
  return { anchor: within(table, anchor), head: within(table, head) };
}

/** The range after a key, or null if the key does not move it. `page` is how many rows are in view. */
export function afterKey(table: Table, range: CellRange, event: KeyboardEvent, page: number): CellRange | null {
  const far = withControl(event) ? Infinity : 0;
  if (far && event.key === "a") return between(table, { row: -1, column: -1 }, range.head);
  const move = {
    ArrowUp: [-1 - far, 0],
    ArrowDown: [1 + far, 0],
    ArrowLeft: [0, -1 - far],
    ArrowRight: [0, 1 + far],
    PageUp: [-page, 0],
    PageDown: [page, 0],
    Home: [-far, -Infinity],
    End: [far, Infinity],
  }[event.key];
  if (!move) return null;
  const head = within(table, { row: range.head.row + move[0], column: range.head.column + move[1] });
  return { anchor: event.shiftKey ? range.anchor : head, head };
}

export function cellsOf(table: Table, range: CellRange) {
  const { top, bottom, left, right } = bounds(range);
  return Array.from(table.rows(top, bottom), (row) => row.slice(left, right + 1));
}
