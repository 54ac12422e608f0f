// A quick chart of the rows: bars for categories, and a line over times or numbers.

import { useSignal } from "@preact/signals";
import { useMemo, useRef } from "preact/hooks";
import { Select } from "../../shared/controls";
import { figure } from "../../shared/format";
import { useViewport } from "../../shared/viewport";
import { magnitude, totals } from "./statistics";
import type { Cell, Column, Table } from "./table";

const MAX_BARS = 60;
const MAX_DOTS = 200;
const MARGIN = { top: 12, right: 20, bottom: 26, left: 60 };
const CHARACTER = 7;
const KINDS = [
  ["bar", "Bars"],
  ["line", "Line"],
] as const;

type Point = [label: Cell, value: number];

export function Chart({ table }: { table: Table }) {
  const { columns } = table;
  const firstLabel = Math.max(
    columns.findIndex(({ numeric }) => !numeric),
    0,
  );
  const x = useSignal(firstLabel);
  const y = useSignal(columns.findLastIndex(({ numeric }, index) => numeric && index !== firstLabel));
  const kind = useSignal<"bar" | "line">(columns[firstLabel].temporal || columns[firstLabel].numeric ? "line" : "bar");
  const points = useMemo(() => totals(table, x.value, y.value < 0 ? null : y.value), [table, x.value, y.value]);
  const sums = columns.flatMap(({ name, numeric }, index) => (numeric ? [[index, `Sum of ${name}`] as const] : []));
  const shown = kind.value === "bar" ? points.slice(0, MAX_BARS) : points;
  return (
    <>
      <div class="bar">
        <Select label="Kind of chart" value={kind} choices={KINDS} />
        <Select label="Value" value={y} choices={[[-1, "Number of rows"], ...sums]} />
        by
        <Select label="Axis" value={x} choices={columns.map(({ name }, index) => [index, name] as const)} />
        <span class="fill warning">
          {shown.length < points.length && `The first ${MAX_BARS} of ${figure(points.length)} bars`}
        </span>
      </div>
      <Plot points={shown} along={kind.value === "line" ? columns[x.value] : null} />
    </>
  );
}

/** `along` is the column that a line runs along. Without it, the points are bars. */
function Plot({ points, along }: { points: Point[]; along: Column | null }) {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useViewport(frame);
  const [across, down] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  const ticks = roundTicks(points.map(([, value]) => value));
  const yOf = (value: number) => MARGIN.top + (down * (ticks.at(-1)! - value)) / (ticks.at(-1)! - ticks[0]);
  const marks = spread(points, along).map(({ point: [label, value], share }) => ({
    label: (label ?? "NULL").replace(/T00:00:00$/, ""),
    value,
    x: MARGIN.left + share * across,
    y: yOf(value),
  }));
  const bar = Math.min((0.8 * across) / marks.length, 80);
  const tip = ({ label, value }: (typeof marks)[0]) => <title>{`${label}: ${figure(value)}`}</title>;
  return (
    <div class="chart" ref={frame}>
      {across > 0 && down > 0 && (
        <svg width={width} height={height} role="img" aria-label="Chart">
          {ticks.map((tick) => (
            <g class="tick" transform={`translate(${MARGIN.left} ${yOf(tick)})`}>
              <line x2={across} />
              <text x={-8} y={4}>
                {tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 })}
              </text>
            </g>
          ))}
          {along && <polyline points={marks.map(({ x, y }) => `${x},${y}`).join(" ")} />}
          {(marks.length <= MAX_DOTS ? marks : []).map((mark) =>
            along ? (
              <circle cx={mark.x} cy={mark.y} r={3}>
                {tip(mark)}
              </circle>
            ) : (
              <rect
                x={mark.x - bar / 2}
                y={Math.min(mark.y, yOf(0))}
                width={bar}
                height={Math.abs(mark.y - yOf(0))}
                rx={2}
              >
                {tip(mark)}
              </rect>
            ),
          )}
          {withRoom(marks, width).map(({ x, label }) => (
            <text class="label" x={x} y={height - 8}>
              {label}
            </text>
          ))}
        </svg>
      )}
    </div>
  );
}

/** Each point's share of the way across: by its own size on a line of times or numbers, and otherwise evenly. */
function spread(points: Point[], along: Column | null) {
  if (!along?.numeric && !along?.temporal)
    return points.map((point, index) => ({ point, share: (index + 0.5) / points.length }));
  const placed = points
    .map((point) => ({ point, at: magnitude(along, point[0]) }))
    .filter(({ at }) => Number.isFinite(at))
    .sort((a, b) => a.at - b.at);
  const span = (placed.at(-1)?.at ?? 0) - (placed[0]?.at ?? 0);
  return placed.map(({ point, at }) => ({ point, share: span ? (at - placed[0].at) / span : 0.5 }));
}

/** Round numbers, evenly spaced, that take in zero and all the values. */
function roundTicks(values: number[]): number[] {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), 0));
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, index) => (first + index) * step);
}

/** The labels that fit side by side. */
function withRoom(marks: { x: number; label: string }[], width: number) {
  let taken = 0;
  return marks.flatMap(({ x, label }) => {
    const short = label.length > 20 ? `${label.slice(0, 19)}…` : label;
    const half = (short.length * CHARACTER) / 2;
    if (x - half < taken || x + half > width) return [];
    taken = x + half + 12;
    return [{ x, label: short }];
  });
}
