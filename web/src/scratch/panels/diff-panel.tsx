// The Diff panel: what the tab's text would change in its model's table. It runs the whole model, so only when asked.

import { type Signal, signal } from "@preact/signals";
import { Select, TextInput } from "../../shared/controls";
import { classes } from "../../shared/format";
import { deferParams, inlineUpstream, StatePrompt, stateFolder } from "../preview";
import { call, RpcError } from "../server/rpc";
import type { DiffResult } from "../server/types";
import type { Tab } from "../tabs/tab";
import { DiffReport, parseExactly } from "./diff-report";

const SAMPLE_ROWS = 20;
const SIDES = [
  [false, "With its built table"],
  [true, "With production"],
] as const;

interface Comparison {
  running?: AbortController;
  /** The text that was compared. */
  text?: string;
  result?: DiffResult;
  error?: RpcError;
}

const withProduction = signal(false);
const states = new WeakMap<Tab, { key: Signal<string>; last: Signal<Comparison> }>();

function stateOf(tab: Tab) {
  if (!states.has(tab)) states.set(tab, { key: signal(""), last: signal({}) });
  return states.get(tab)!;
}

async function compare(tab: Tab, model: string) {
  const { key, last } = stateOf(tab);
  const [running, text] = [new AbortController(), tab.text.value];
  const columns = key.value.split(",").flatMap((name) => name.trim() || []);
  const params = {
    model,
    sql: text,
    key: columns.length ? columns : null,
    defer: withProduction.value,
    state: withProduction.value ? stateFolder.value.trim() || null : "",
    favor_state: deferParams.value.favor_state,
    inline_upstream: inlineUpstream.value,
    limit: SAMPLE_ROWS,
  };
  last.value = { running };
  try {
    last.value = { text, result: await call("diff", params, { signal: running.signal, parse: parseExactly }) };
  } catch (error) {
    last.value = error instanceof RpcError ? { error } : {};
  }
}

export function DiffPanel({ tab }: { tab: Tab }) {
  const model = tab.model.value;
  if (!model) return <p class="empty">Open a model, to see what an edit would change in its table.</p>;
  const { key, last } = stateOf(tab);
  const { running, text, result, error } = last.value;
  const stale = result && text !== tab.text.value;
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    if (!running) compare(tab, model);
  };
  return (
    <>
      <form class="bar" onSubmit={submit}>
        <button disabled={Boolean(running)}>Compare</button>
        <Select label="What to compare with" value={withProduction} choices={SIDES} />
        <TextInput label="Key columns" placeholder="Key columns (default: the model's own)" value={key} />
        {running && (
          <button type="button" onClick={() => running.abort()}>
            Stop
          </button>
        )}
      </form>
      {error?.data.param === "state" && <StatePrompt />}
      {error && (
        <pre class="error-text scroll" role="alert">
          {error.message}
        </pre>
      )}
      {stale && <p class="notice small">The text has changed since this comparison.</p>}
      {result && (
        <div class={classes("scroll", stale && "stale")}>
          <DiffReport diff={result} />
        </div>
      )}
      {!result && !error && (
        <p class="empty">
          {running ? "Comparing…" : "Compare runs the tab's text in the warehouse. It writes nothing."}
        </p>
      )}
    </>
  );
}
