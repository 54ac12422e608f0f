// A node that failed or warned in a build: why, the rows that a test found, and its SQL.

import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { Code } from "../../shared/code";
import { count } from "../../shared/format";
import { view } from "../editor/view";
import { Grid } from "../results/grid";
import { fetchRows } from "../results/runs";
import type { Table } from "../results/table";
import { findNode } from "../server/project";
import { RpcError } from "../server/rpc";
import type { NodeResult } from "../server/types";
import { openNode } from "../tabs/files";
import { add } from "../tabs/tabs";

const MAX_ROWS = 100;

interface ResultNode {
  name: string;
  resource_type: string;
  original_file_path: string;
  compiled_sql?: string;
  raw_sql?: string;
}

/** A template that compiles to exactly this SQL. */
const asTemplate = (sql: string) => sql.replace(/\{(?=[{%#])/g, "{{ '{' }}");

export function FailedNode({ result, startsOpen }: { result: NodeResult; startsOpen: boolean }) {
  const open = useSignal(startsOpen);
  const { name, resource_type, original_file_path, compiled_sql, raw_sql } = result.node as unknown as ResultNode;
  const sql = compiled_sql?.trim();
  const foundRows = resource_type === "test" && /^(fail|warn)$/.test(result.status);
  const node = findNode(result.unique_id);
  const openQuery = () => {
    add({ title: name, text: `${asTemplate(sql!)}\n` });
    view.focus();
  };
  return (
    <details
      class="failure"
      open={open.value}
      onToggle={({ currentTarget }) => {
        open.value = currentTarget.open;
      }}
    >
      <summary>
        <b class={result.status === "warn" ? "warning" : "bad"}>{result.status}</b> <code>{name}</code>{" "}
        <span class="muted">{original_file_path}</span>
      </summary>
      {open.value && (
        <div>
          <pre>{result.message}</pre>
          {foundRows && sql && <FailingRows sql={sql} />}
          {sql ? <Code text={sql} /> : raw_sql && <Code text={raw_sql} language="jinja" />}
          {node ? (
            <button onClick={() => openNode(node)}>Open {node.label}</button>
          ) : (
            sql && <button onClick={openQuery}>Open the SQL in a tab</button>
          )}
        </div>
      )}
    </details>
  );
}

/** Runs the test's query again, so it is drawn only for a failure that is open. */
function FailingRows({ sql }: { sql: string }) {
  const rows = useSignal<Table | string>("Fetching the failing rows…");
  useEffect(() => {
    const controller = new AbortController();
    fetchRows({ sql: asTemplate(sql), limit: MAX_ROWS, read_only: true }, controller.signal).then(
      ({ table }) => {
        rows.value = table.length ? table : "The test's query finds no rows now.";
      },
      (error) => {
        rows.value = error instanceof RpcError ? `The failing rows could not be fetched: ${error.message}` : "";
      },
    );
    return () => controller.abort();
  }, [sql]);
  const table = rows.value;
  if (typeof table === "string") return <p class="muted">{table}</p>;
  return (
    <>
      <div class="pane sample">
        <Grid table={table} label="Failing rows" />
      </div>
      {table.truncated && <p class="muted">The first {count(table.length, "failing row")}.</p>}
    </>
  );
}
