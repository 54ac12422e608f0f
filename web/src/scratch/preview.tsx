// Where a tab's refs are read from, and how an incremental model is compiled.

import { computed, useSignal } from "@preact/signals";
import { Checkbox, Menu, TextInput } from "../shared/controls";
import { lasting, thisWindow } from "../shared/storage";
import { useAnswer } from "./server/use-answer";

/** Null leaves it to the server's `--defer`. */
const defer = thisWindow.signal<boolean | null>("defer", null);
const favorState = thisWindow.signal("favor-state", false);
export const inlineUpstream = thisWindow.signal("inline-upstream", false);
const fullRefresh = thisWindow.signal("full-refresh", false);
/** Empty leaves it to the server's `--state`. */
export const stateFolder = lasting.signal("state", "");

/** The params that builds take too. */
export const deferParams = computed(() => ({
  defer: defer.value,
  state: (defer.value !== false && stateFolder.value.trim()) || null,
  favor_state: favorState.value || null,
}));
export const previewParams = computed(() => ({
  ...deferParams.value,
  inline_upstream: inlineUpstream.value,
  full_refresh: fullRefresh.value,
}));

export function PreviewControls() {
  // If the server defers of its own accord, it answers with `deferred`, or with what is wrong with its state.
  const probe = useAnswer("compile_sql", defer.value === null ? { sql: "", wait: true } : null);
  const deferring = defer.value ?? (Boolean(probe.data?.deferred) || probe.error?.data.param === "state");
  const inUse = [deferring && favorState.value, inlineUpstream.value, fullRefresh.value].filter(Boolean).length;
  const toggle = () => {
    defer.value = !deferring;
  };
  return (
    <>
      <label class="checkbox" title="Read parents that are not built here from production">
        <input type="checkbox" role="switch" checked={deferring} onChange={toggle} />
        Defer
      </label>
      <Menu label="Preview options" face={inUse ? `Options (${inUse}) ▾` : "Options ▾"} class="fields">
        <Checkbox label="Read unbuilt or changed parents as CTEs" value={inlineUpstream} />
        <Checkbox label="Compile incremental models in full" value={fullRefresh} />
        <Checkbox label="Defer even where a parent is built" value={favorState} />
        <TextInput label="State folder" placeholder="Folder with production's manifest.json" value={stateFolder} />
      </Menu>
    </>
  );
}

/** Asks for the state folder, when the server has said that it lacks one or cannot read it. */
export function StatePrompt() {
  const typed = useSignal(stateFolder.value);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    stateFolder.value = typed.value;
  };
  return (
    <form class="bar" onSubmit={submit}>
      <span class="warning">Which folder has production's manifest.json?</span>
      <TextInput label="Folder of the manifest" placeholder="A path from the project's folder" value={typed} />
      <button>Use it</button>
    </form>
  );
}
