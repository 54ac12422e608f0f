// What `diff` found: counts first, then columns, then sample rows.

import type { ComponentChild } from "preact";
import { Headings } from "../../shared/controls";
import { count, figure } from "../../shared/format";
import { CompileNotes } from "../compile-notes";
import { Value } from "../results/grid";
import type { DiffResult } from "../server/types";
import "./diff.css";

type Row = Record<string, unknown>;

const TONES = { added: "good", removed: "bad", changed: "warning", same: "muted" };

/** As `JSON.parse`, but a number that a double would respell keeps its own digits for `JSON.stringify`. */
export function parseExactly(text: string) {
  const { rawJSON } = JSON as unknown as { rawJSON: (source: string) => unknown };
  return JSON.parse(text, (_key, value, context?: { source: string }) =>
    typeof value === "number" && context && String(value) !== context.source ? rawJSON(context.source) : value,
  );
}

const shown = (value: unknown) => (
  <Value cell={value === null || typeof value === "string" ? value : JSON.stringify(value)} />
);

export function DiffReport({ diff }: { diff: DiffResult }) {
  const { relation, key, columns, rows, duplicate_keys: duplicates, samples } = diff;
  const columnChanges = Object.entries({
    "Columns added": columns.added,
    "Columns removed": columns.removed,
    "Columns retyped": columns.retyped.map((each) => `${each.name} (${each.old} → ${each.new})`),
    "Values changed": Object.entries(columns.changed).map(([name, times]) => `${name} (${count(times, "row")})`),
  }).filter(([, names]) => names.length);
  const changes = samples.changed.flatMap((row) =>
    Object.keys(row.new)
      .filter((name) => JSON.stringify(row.old[name]) !== JSON.stringify(row.new[name]))
      .map((name) => [
        ...Object.values(row.key).map(shown),
        name,
        <del>{shown(row.old[name])}</del>,
        <ins>{shown(row.new[name])}</ins>,
      ]),
  );
  return (
    <>
      <CompileNotes answer={diff} />
      <div class="diff">
        <p class="totals" role="status">
          {(Object.keys(TONES) as (keyof typeof TONES)[]).map((kind) => (
            <b class={rows[kind] ? TONES[kind] : "muted"}>{`${figure(rows[kind])} ${kind}`}</b>
          ))}
          <span class="muted">
            Compared with {relation}, {key.length ? `by ${key.join(", ")}` : "by whole rows"}.
          </span>
        </p>
        {duplicates.old + duplicates.new > 0 && (
          <p class="warning">
            The key is not unique. Values with several rows: {figure(duplicates.old)} in the table, and{" "}
            {figure(duplicates.new)} in the model.
          </p>
        )}
        {columnChanges.map(([what, names]) => (
          <p>
            {what}: <code>{names.join(", ")}</code>
          </p>
        ))}
        <Sample title="First changed rows" headings={[...key, "column", "before", "after"]} rows={changes} />
        <WholeRows title="First added rows" rows={samples.added} />
        <WholeRows title="First removed rows" rows={samples.removed} />
        <WholeRows title="First duplicate keys" rows={samples.duplicates} />
      </div>
    </>
  );
}

const WholeRows = ({ title, rows }: { title: string; rows: Row[] }) => (
  <Sample title={title} headings={Object.keys(rows[0] ?? {})} rows={rows.map((row) => Object.values(row).map(shown))} />
);

function Sample({ title, headings, rows }: { title: string; headings: string[]; rows: ComponentChild[][] }) {
  if (!rows.length) return null;
  return (
    <table>
      <caption>{title}</caption>
      <Headings names={headings} />
      <tbody>
        {rows.map((cells) => (
          <tr>
            {cells.map((cell) => (
              <td>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
