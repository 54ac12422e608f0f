// Running a tab's query. Each tab has its own run.

import { type Signal, signal } from "@preact/signals";
import { lasting } from "../../shared/storage";
import { selectionWithContext } from "../editor/selection";
import { view } from "../editor/view";
import { panel } from "../layout";
import { previewParams } from "../preview";
import { call, type Sent } from "../server/rpc";
import type { RunSqlResult, Timing } from "../server/types";
import type { Tab } from "../tabs/tab";
import { current, tabs } from "../tabs/tabs";
import { parseWithTable, type Table } from "./table";

export type Rows = Omit<RunSqlResult, "table"> & { table: Table };

export type Run =
  | { state: "running"; started: number; controller: AbortController; before?: Table; pressedAgain?: boolean }
  | { state: "done"; elapsed: number; answer: Rows; what: string }
  | { state: "cancelled"; elapsed: number }
  | { state: "failed"; error: Error };

/** As text, which is how it has always been stored. */
export const limit = lasting.signal("limit", "100000");

const runs = new Map<Tab, Signal<Run | null>>();

export function runOf(tab: Tab): Signal<Run | null> {
  if (!runs.has(tab)) runs.set(tab, signal(null));
  return runs.get(tab)!;
}

export const fetchRows = (params: Sent<"run_sql">, abort: AbortSignal) =>
  call<"run_sql", Rows>("run_sql", { ...params, wait: true }, { signal: abort, parse: parseWithTable });

/** Run the selection, or else the chosen CTE, or else the whole text. */
export async function run() {
  const tab = current.value;
  const text = tab.text.value;
  if (!text.trim()) return view.focus();
  panel.value = "results";
  const slot = runOf(tab);
  const last = slot.value;
  // A tab runs one query at a time, so that a double press cannot write twice.
  if (last?.state === "running") {
    slot.value = { ...last, pressedAgain: true };
    return;
  }
  const { from, to } = view.state.selection.main;
  const selected = text.slice(from, to).trim() !== "";
  const cte = (!selected && tab.cte.value) || null;
  const sql = selected ? selectionWithContext(text, from, to) : text;
  const params = { sql, cte, model: tab.model.value, limit: Number(limit.value), commit: true, ...previewParams.value };
  const [controller, started] = [new AbortController(), performance.now()];
  slot.value = {
    state: "running",
    started,
    controller,
    before: last?.state === "done" ? last.answer.table : undefined,
  };
  try {
    const answer = await fetchRows(params, controller.signal);
    const what = selected ? " of the selection" : cte ? ` of ${cte}` : "";
    slot.value = { state: "done", answer, what, elapsed: performance.now() - started };
  } catch (error) {
    if (!controller.signal.aborted) slot.value = { state: "failed", error: error as Error };
  }
}

/** Returns whether there was a query to cancel. */
export function cancel(tab = current.value): boolean {
  const slot = runOf(tab);
  if (slot.value?.state !== "running") return false;
  slot.value.controller.abort();
  slot.value = { state: "cancelled", elapsed: performance.now() - slot.value.started };
  return true;
}

/** How many milliseconds a step of an answer's `timing` took. `Date` alone would drop the microseconds. */
export function stepTime({ started_at, finished_at }: Timing): number {
  const exact = (stamp: string) => Date.parse(`${stamp.slice(0, 19)}Z`) + Number(stamp.slice(20, 26)) / 1000;
  return exact(finished_at) - exact(started_at);
}

tabs.subscribe((open) => {
  for (const tab of runs.keys()) {
    if (open.includes(tab)) continue;
    cancel(tab);
    runs.delete(tab);
  }
});
