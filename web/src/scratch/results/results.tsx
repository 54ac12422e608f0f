// The Results panel: how the current tab's last run went.

import { signal, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { TabList } from "../../shared/controls";
import { classes, count, duration } from "../../shared/format";
import { CompileNotes } from "../compile-notes";
import { goTo } from "../editor/view";
import { RpcError } from "../server/rpc";
import { current } from "../tabs/tabs";
import { Chart } from "./chart";
import { downloadCsv, guardNotice } from "./export";
import { Grid } from "./grid";
import { cancel, type Run, run, runOf, stepTime } from "./runs";
import { Summary } from "./summary";
import type { Table } from "./table";
import "./results.css";

const VIEWS = { Rows: Grid, Summary, Chart };
const viewNames = Object.keys(VIEWS) as (keyof typeof VIEWS)[];
const chosenView = signal(viewNames[0]);

export function Results() {
  const tab = current.value;
  const last = runOf(tab).value;
  const guarded = useSignal<{ table: Table; values: number } | null>(null);
  if (!last) return <p class="empty">Press Ctrl+Enter to run the query, or the part of it that is selected.</p>;
  const fetched = last.state === "done" ? last.answer.table : last.state === "running" ? last.before : undefined;
  const table = fetched?.columns.length ? fetched : undefined;
  const View = VIEWS[chosenView.value];
  const download = (of: Table, verbatim: boolean) => {
    guarded.value = { table: of, values: downloadCsv(of, tab.title.value, verbatim) };
  };
  const choose = (name: keyof typeof VIEWS) => {
    chosenView.value = name;
  };
  return (
    <>
      <div class="bar">
        <Outcome run={last} />
        {table && (
          <>
            <TabList
              class="segments"
              label="View"
              chosen={chosenView.value}
              choose={choose}
              tabs={viewNames.map((name) => [name, name])}
            />
            <button disabled={last.state !== "done"} onClick={() => download(table, false)}>
              Download CSV
            </button>
          </>
        )}
      </div>
      {last.state === "running" && last.pressedAgain && (
        <p class="notice" role="alert">
          <span>This tab is still running a query, so the new one has not started.</span>
          <button onClick={() => cancel() && run()}>Stop it and run again</button>
        </p>
      )}
      {table && guarded.value?.table === table && guarded.value.values > 0 && (
        <p class="notice" role="alert">
          <span>{guardNotice(guarded.value.values)}</span>
          <button onClick={() => download(table, true)}>Download unchanged</button>
        </p>
      )}
      {last.state === "done" && <CompileNotes answer={last.answer} />}
      {last.state === "failed" && last.error instanceof RpcError && <Failure error={last.error} />}
      {table && (
        <div class={classes("pane", last.state === "running" && "stale")}>
          <View key={table} table={table} />
        </div>
      )}
    </>
  );
}

function Outcome({ run: last }: { run: Run }) {
  const ticks = useSignal(0);
  useEffect(() => {
    const timer = last.state === "running" ? setInterval(() => ticks.value++, 1000) : undefined;
    return () => clearInterval(timer);
  }, [last.state]);
  const [text, tone] = outcome(last);
  return (
    <span id="summary" role="status" class={classes("fill", tone)} title={text} data-tick={ticks.value}>
      {text}
    </span>
  );
}

function outcome(last: Run): [text: string, tone?: string] {
  if (last.state === "running") return [`Running… ${Math.floor((performance.now() - last.started) / 1000)} s`];
  if (last.state === "cancelled") return [`Cancelled after ${duration(last.elapsed)}`, "warning"];
  if (last.state === "failed" && last.error instanceof RpcError) return [last.error.title, "bad"];
  if (last.state === "failed")
    return ["No result came back. If the query writes, check whether it took effect.", "muted"];
  const { table, timing, rows_affected } = last.answer;
  const [compile, execute] = timing.map((step) => duration(stepTime(step)));
  const parts = [
    table.columns.length > 0 && count(table.length, "row") + last.what,
    rows_affected != null && `${count(rows_affected, "row")} affected`,
  ];
  const what = parts.filter(Boolean).join(", ") || "Done";
  const times = `${duration(last.elapsed)} (compile ${compile}, execute ${execute})`;
  return table.truncated
    ? [`First ${what}: the row limit cut off the rest · ${times}`, "warning"]
    : [`${what} · ${times}`];
}

function Failure({ error: { message, data } }: { error: RpcError }) {
  const { file, line, column } = data;
  const place = [file, line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(", ");
  const inThisTab = line && (!file || file === current.value.node.value?.original_file_path);
  return (
    <pre id="run-error" class="error-text scroll" role="alert">
      {place && (
        <button class="link" disabled={!inThisTab} onClick={() => goTo(line!, column ?? 1)}>
          At {place}:
        </button>
      )}
      {message}
    </pre>
  );
}
