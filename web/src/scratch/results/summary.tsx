import { useMemo } from "preact/hooks";
import { Headings } from "../../shared/controls";
import { figure } from "../../shared/format";
import { Value } from "./grid";
import { summarize } from "./statistics";
import type { Table } from "./table";

// More would hold up the page for seconds.
const MAX_CELLS = 1_000_000;

/** A line of statistics for each column. */
export function Summary({ table }: { table: Table }) {
  const rows = Math.min(table.length, Math.floor(MAX_CELLS / table.columns.length));
  const summaries = useMemo(() => summarize(table, rows), [table]);
  return (
    <div class="scroll">
      {rows < table.length && <p class="notice">This summary is of the first {figure(rows)} rows.</p>}
      <table class="summary" aria-label="Column summary">
        <Headings names={["Column", "Type", "NULLs", "Distinct", "Min", "Max", "Mean", "Values"]} />
        <tbody>
          {summaries.map(({ column, nulls, distinct, min, max, mean, histogram, commonest }) => (
            <tr>
              <th>{column.name}</th>
              <td class="muted">{column.type}</td>
              <td class={nulls ? "warning" : "muted"}>{figure(nulls)}</td>
              <td>{figure(distinct)}</td>
              <td>
                <Value cell={min} />
              </td>
              <td>
                <Value cell={max} />
              </td>
              <td>{mean?.toLocaleString("en", { maximumSignificantDigits: 6, useGrouping: false })}</td>
              <td>
                {histogram.length > 0 && <Histogram bins={histogram} />}
                {commonest.map(([value, times]) => `${value.slice(0, 24)} (${figure(times)})`).join(", ")}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Histogram({ bins }: { bins: number[] }) {
  const tallest = Math.max(...bins);
  const heights = bins.map((size) => Math.ceil((18 * size) / tallest));
  return (
    <svg width={bins.length * 7} height={18} role="img" aria-label={`Histogram: ${bins.join(", ")}`}>
      {heights.map((height, index) => (
        <rect x={index * 7} y={18 - height} width={6} height={height} />
      ))}
    </svg>
  );
}
