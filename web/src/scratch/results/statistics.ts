// What the column summary and the chart work out from the rows that were fetched.

import type { Cell, Column, Table } from "./table";

const BINS = 16;

export interface ColumnSummary {
  column: Column;
  nulls: number;
  distinct: number;
  min: Cell;
  max: Cell;
  mean: number | null;
  /** How many values fall in each of equal spans from `min` to `max`. Empty unless they are numbers or times. */
  histogram: number[];
  commonest: [value: string, times: number][];
}

/** Where a value lies on an axis. Not finite for text, NULL, NaN and the infinities. */
export function magnitude(column: Column, cell: Cell): number {
  if (cell === null) return NaN;
  return column.numeric ? Number(cell) : column.temporal ? Date.parse(cell) : NaN;
}

/** Describe each column in the first `rows` rows. */
export function summarize(table: Table, rows: number): ColumnSummary[] {
  const tallies = table.columns.map(() => new Map<Cell, number>());
  for (const row of table.rows(0, rows - 1)) {
    for (let at = 0; at < row.length; at++) tallies[at].set(row[at], (tallies[at].get(row[at]) ?? 0) + 1);
  }
  return table.columns.map((column, index) => {
    const nulls = tallies[index].get(null) ?? 0;
    tallies[index].delete(null);
    return { column, nulls, ...describe(column, [...tallies[index]] as [string, number][]) };
  });
}

function describe(column: Column, tally: [string, number][]) {
  const placed = tally.map(([text, times]) => ({ text, times, at: magnitude(column, text) }));
  const ordered = column.numeric ? placed.filter(({ at }) => !Number.isNaN(at)) : placed;
  // Numbers that differ only past a double's digits are ordered by their text.
  const below = (a: (typeof placed)[0], b: (typeof placed)[0]) =>
    a.at === b.at || Number.isNaN(a.at - b.at) ? a.text < b.text !== (column.numeric && a.at < 0) : a.at < b.at;
  const min = ordered.reduce((least, each) => (below(each, least) ? each : least), ordered[0]);
  const max = ordered.reduce((most, each) => (below(most, each) ? each : most), ordered[0]);
  const span = max?.at - min?.at;
  const histogram: number[] = span > 0 && span < Infinity ? Array(BINS).fill(0) : [];
  let [sum, values] = [0, 0];
  for (const { at, times } of placed) {
    sum += at * times;
    values += times;
    if (histogram.length && !Number.isNaN(at))
      histogram[Math.min(Math.floor((BINS * (at - min.at)) / span), BINS - 1)] += times;
  }
  const commonest = histogram.length ? [] : tally.filter(([, times]) => times > 1).sort((a, b) => b[1] - a[1]);
  return {
    distinct: tally.length,
    min: min?.text ?? null,
    max: max?.text ?? null,
    mean: column.numeric && values ? sum / values : null,
    histogram,
    commonest: commonest.slice(0, 3),
  };
}

/** For each value of column `x`, in the rows' order: the sum of column `y`, or with no `y` the number of rows. */
export function totals(table: Table, x: number, y: number | null): [Cell, number][] {
  const sums = new Map<Cell, number>();
  for (const row of table.rows()) {
    const amount = y === null ? 1 : magnitude(table.columns[y], row[y]);
    if (Number.isFinite(amount)) sums.set(row[x], (sums.get(row[x]) ?? 0) + amount);
  }
  return [...sums];
}
