// Running a tab's query, and showing how it went. Each tab has its own run.

import { milliseconds } from "./compiled.js";
import { toCsv } from "./csv.js";
import { $, count, duration, element, say } from "./dom.js";
import { Grid } from "./grid.js";
import { call, Unreachable } from "./rpc.js";
import { parseWithRows } from "./table.js";

const TICK_MS = 1000;

export class Results {
  #grid = new Grid($("grid"), $("cell-value"));
  #runs = new WeakMap();
  #tab;

  constructor() {
    $("cancel").addEventListener("click", () => this.cancel());
    $("download").addEventListener("click", () => this.#download());
  }

  show(tab) {
    this.#tab = tab;
    this.#draw();
  }

  cancel(tab = this.#tab) {
    this.#runs.get(tab)?.controller?.abort();
  }

  /** Resolves to the error, if there is one. A tab runs one query at a time, so that a double press cannot write twice. */
  async run(params) {
    const tab = this.#tab;
    const before = this.#runs.get(tab);
    if (before?.controller) return null;
    const controller = new AbortController();
    const started = performance.now();
    this.#runs.set(tab, { controller, started, table: before?.table });
    const ticker = setInterval(() => this.#draw(), TICK_MS);
    this.#draw();
    const options = { signal: controller.signal, parse: parseWithRows };
    const outcome = await call("run_sql", { ...params, wait: true, commit: true }, options).catch((error) =>
      controller.signal.aborted ? { cancelled: true } : { error },
    );
    clearInterval(ticker);
    this.#runs.set(tab, { ...outcome, cte: params.cte, elapsed: performance.now() - started });
    this.#draw();
    return outcome.error;
  }

  #draw() {
    const run = this.#runs.get(this.#tab) ?? {};
    const table = run.table?.column_names.length ? run.table : null;
    $("cancel").disabled = !run.controller;
    $("download").disabled = !table || Boolean(run.controller);
    $("run-error").hidden = !run.error;
    $("run-error").textContent = run.error ? explain(run.error) : "";
    $("grid").classList.toggle("stale", Boolean(run.controller));
    say($("summary"), ...summary(run));
    this.#grid.show(table);
  }

  #download() {
    const href = URL.createObjectURL(toCsv(this.#runs.get(this.#tab).table));
    element("a", { href, download: `${this.#tab.title}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

function summary({ controller, started, cancelled, error, table, timing, cte, elapsed }) {
  if (controller) return [`Running… ${Math.floor((performance.now() - started) / 1000)} s`];
  if (cancelled) return [`Cancelled after ${duration(elapsed)}`, "warning"];
  if (error) return [error.title ?? "No answer", "bad"];
  if (!table) return ["Run the query to see its rows.", "muted"];
  const rows = table.column_names.length ? count(table.rows.length, "row") + (cte ? ` of ${cte}` : "") : "Done";
  const [compile, execute] = timing.map((step) => duration(milliseconds(step)));
  const times = `${duration(elapsed)} (compile ${compile}, execute ${execute})`;
  return table.truncated
    ? [`First ${rows}: the row limit cut off the rest · ${times}`, "warning"]
    : [`${rows} · ${times}`];
}

function explain(error) {
  if (error instanceof Unreachable) return `${error.message} If the query writes, check whether it took effect.`;
  const { file, line, column } = error.data ?? {};
  const place = [file, line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(", ");
  return place ? `At ${place}:\n${error.message}` : error.message;
}
