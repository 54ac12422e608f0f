// The grid of rows. Only the rows and columns in view exist as elements. Give it a new key for each table.

import { useSignal } from "@preact/signals";
import { useId, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { clamp, classes, count } from "../../shared/format";
import { useViewport } from "../../shared/viewport";
import { forClipboard, guardNotice } from "./export";
import { afterKey, between, bounds, type CellRange, cellsOf, type Point } from "./range";
import type { Cell, Table } from "./table";
import "./grid.css";

// These three are in grid.css too.
const ROW = 24;
const HEADING = 40;
const PADDING = 22;
const SPARE_ROWS = 6;
const MAX_TEXT_CHARACTERS = 48;
// Of a long value, a cell holds only the start. The line under the grid has all of it.
const MAX_CELL_CHARACTERS = 1000;
const ORIGIN = { row: 0, column: 0 };

export function Grid({ table, label = "Rows" }: { table: Table; label?: string }) {
  const id = useId();
  const root = useRef<HTMLDivElement>(null);
  const dragFrom = useRef<Point | null>(null);
  const range = useSignal<CellRange | null>(null);
  const notice = useSignal("");
  const viewport = useViewport(root);
  const { gutter, columns, width } = useMemo(() => layOut(table), [table]);

  const select = (next: CellRange) => {
    range.value = next;
    notice.value = "";
  };
  /** Scroll to a cell. A row or column of -1 leaves that direction alone. */
  const reveal = ({ row, column }: Point) => {
    const [view, box] = [root.current!, columns[column]];
    if (row >= 0) view.scrollTop = clamp(view.scrollTop, HEADING + (row + 1) * ROW - view.clientHeight, row * ROW);
    if (box) view.scrollLeft = Math.min(Math.max(view.scrollLeft, box.right - view.clientWidth), box.left - gutter);
  };
  // After a key. It waits for the drawing, since a long value under the grid takes some of its room.
  useLayoutEffect(() => {
    if (range.value && !dragFrom.current) reveal(range.value.head);
  }, [range.value]);
  const pointAt = ({ clientX, clientY }: MouseEvent): Point => {
    const view = root.current!;
    const box = view.getBoundingClientRect();
    const [x, y] = [clientX - box.left, clientY - box.top];
    // The headings stay in place over the cells. A drag passes under them.
    const pressing = !dragFrom.current;
    const row = pressing && y < HEADING ? -1 : Math.floor((y + view.scrollTop - HEADING) / ROW);
    return {
      row,
      column: pressing && x < gutter ? -1 : columns.findLastIndex((each) => each.left <= x + view.scrollLeft),
    };
  };
  const onPointerMove = (event: PointerEvent) => {
    const [start, end] = [dragFrom.current, pointAt(event)];
    if (!start) return;
    const next = between(table, start, end);
    select(next);
    reveal({ row: start.row < 0 ? -1 : next.head.row, column: start.column < 0 ? -1 : next.head.column });
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button || !table.length) return;
    dragFrom.current = event.shiftKey && range.value ? range.value.anchor : pointAt(event);
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    // Or the browser would copy text that is still selected elsewhere on the page.
    getSelection()?.removeAllRanges();
    onPointerMove(event);
  };
  const release = () => {
    dragFrom.current = null;
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const page = Math.max(Math.floor((viewport.height - HEADING) / ROW), 1);
    const next = table.length && afterKey(table, range.value ?? { anchor: ORIGIN, head: ORIGIN }, event, page);
    if (!next) return;
    event.preventDefault();
    select(next);
  };
  // With no text selected, the event is not sent to the element that has the focus.
  useLayoutEffect(() => {
    const copy = (event: ClipboardEvent) => {
      if (document.activeElement !== root.current || !range.value) return;
      const cells = cellsOf(table, range.value);
      const { text, guarded } = forClipboard(cells);
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
      notice.value = `Copied ${count(cells.length * cells[0].length, "cell")}. ${guarded ? guardNotice(guarded) : ""}`;
    };
    document.addEventListener("copy", copy);
    return () => document.removeEventListener("copy", copy);
  }, [table]);

  const shown = columns.filter(({ left, right }) => right > viewport.left && left < viewport.left + viewport.width);
  const first = Math.max(Math.floor(viewport.top / ROW) - SPARE_ROWS, 0);
  const last = Math.min(Math.ceil((viewport.top + viewport.height) / ROW) + SPARE_ROWS, table.length - 1);
  const chosen = range.value && bounds(range.value);
  const isChosen = (row: number, column: number) =>
    Boolean(chosen && chosen.top <= row && row <= chosen.bottom && chosen.left <= column && column <= chosen.right);
  const cellId = ({ row, column }: Point) => `${id}-${row}-${column}`;
  const active = range.value ? cellId(range.value.head) : undefined;
  const rowHeader = (text: string | number) => (
    <div role="rowheader" style={{ width: `${gutter}px` }}>
      {text}
    </div>
  );
  return (
    <>
      <div
        ref={root}
        class="grid scroll"
        role="grid"
        aria-label={label}
        aria-readonly
        aria-multiselectable
        aria-rowcount={table.length + 1}
        aria-colcount={columns.length + 1}
        aria-activedescendant={active}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div
          style={{ width: `${width}px`, height: `${HEADING + table.length * ROW}px` }}
          onPointerDown={onPointerDown}
          onPointerMove={onPointerMove}
          onLostPointerCapture={release}
        >
          <div role="row" class="heading" aria-rowindex={1}>
            {rowHeader("#")}
            {shown.map(({ name, type, index, numeric, style }) => (
              <div role="columnheader" aria-colindex={index + 2} class={classes(numeric && "numeric")} style={style}>
                {name}
                <small title={type}>{type}</small>
              </div>
            ))}
          </div>
          {Array.from(table.rows(first, last), (cells, offset) => {
            const row = first + offset;
            return (
              <div key={row} role="row" aria-rowindex={row + 2} style={{ top: `${HEADING + row * ROW}px` }}>
                {rowHeader(row + 1)}
                {shown.map(({ index: column, numeric, style }) => (
                  <div
                    role="gridcell"
                    id={cellId({ row, column })}
                    aria-colindex={column + 2}
                    aria-selected={isChosen(row, column)}
                    class={classes(numeric && "numeric", cellId({ row, column }) === active && "active")}
                    style={style}
                  >
                    <Value cell={cells[column]} />
                  </div>
                ))}
              </div>
            );
          })}
        </div>
      </div>
      <pre class="cell-value" role="status">
        {notice.value || <Chosen table={table} range={range.value} />}
      </pre>
    </>
  );
}

export const Value = ({ cell }: { cell: Cell }) =>
  cell === null ? <span class="null">NULL</span> : cell.slice(0, MAX_CELL_CHARACTERS).replace(/\r?\n/g, "↵");

function Chosen({ table, range }: { table: Table; range: CellRange | null }) {
  if (!range) return <span class="muted">Drag over cells to select them. Ctrl+C copies.</span>;
  const { top, bottom, left, right } = bounds(range);
  if (top < bottom || left < right)
    return <span class="muted">{`${count(bottom - top + 1, "row")} × ${count(right - left + 1, "column")}`}</span>;
  const cell = table.row(top)[left];
  return (
    <>
      <span class="muted">{table.columns[left].name + (cell === null ? " is NULL" : ": ")}</span>
      {cell}
    </>
  );
}

function layOut(table: Table) {
  const context = document.createElement("canvas").getContext("2d")!;
  context.font = `12px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;
  const character = context.measureText("0").width;
  const widthOf = (characters: number) => Math.ceil(characters * character) + PADDING;
  const gutter = widthOf(String(table.length).length);
  let right = gutter;
  const columns = table.columns.map((column, index) => {
    const text = Math.min(
      Math.max(column.name.length, column.type.length * 0.85, column.longest, 5),
      MAX_TEXT_CHARACTERS,
    );
    const left = right;
    // A number is never cut short.
    right += widthOf(Math.max(text, column.numeric ? column.longest : 0));
    return { ...column, index, left, right, style: { left: `${left}px`, width: `${right - left}px` } };
  });
  return { gutter, columns, width: right };
}
