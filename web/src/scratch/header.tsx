// The top of the page: the server's state, and the list of keys.

import { useSignal } from "@preact/signals";
import icon from "../shared/icon.svg";
import { ThemeSelect } from "../shared/theme";
import { Dialog } from "./dialog";
import { offline } from "./server/rpc";
import { status } from "./server/status";

const STATES = {
  ready: ["Ready", "good"],
  compiling: ["Compiling", "warning"],
  error: ["Project does not load", "bad"],
  offline: ["Not connected", "bad"],
  unknown: ["Connecting", "muted"],
};
const OFFLINE = "The server does not answer. Your tabs are kept, and the page reconnects by itself.";
const KEYS = {
  "Ctrl+Enter": "Run the query, or the selection",
  Escape: "Cancel the query",
  "Ctrl+Space": "Complete. Tab takes the choice",
  "Ctrl+F": "Find and replace",
  "Ctrl+/": "Comment lines out or in",
  "Tab, Shift+Tab": "Indent, outdent",
  "Escape, then Tab": "Leave the editor",
  "Ctrl+D": "Select the next occurrence too",
  "F12, Ctrl+click": "Open the model or source at the cursor",
  F8: "Go to the next mistake",
  "Ctrl+K": "Find a model or source",
  "Arrows, Delete": "On the tabs: switch, close",
  "Shift+arrows, Ctrl+C": "In the results: select, copy",
};

export function Header() {
  const { state = "unknown", project, error } = status.value ?? {};
  const [text, tone] = STATES[offline.value ? "offline" : state];
  const banner = offline.value ? OFFLINE : error?.message;
  return (
    <>
      <header>
        <img src={icon} alt="" width={20} height={20} />
        <h1>rpc-server</h1>
        <span class="muted">{project && `${project.name} · ${project.adapter} · ${project.target}`}</span>
        <span id="state" role="status" class={`fill ${tone}`}>
          {text}
        </span>
        <Keys />
        <ThemeSelect />
      </header>
      {banner && (
        <p id="banner" role="alert">
          {banner}
        </p>
      )}
    </>
  );
}

function Keys() {
  const open = useSignal(false);
  const show = (value: boolean) => () => {
    open.value = value;
  };
  return (
    <>
      <button class="quiet" onClick={show(true)}>
        Keys
      </button>
      {open.value && (
        <Dialog title="Keys" close={show(false)}>
          <dl>{Object.entries(KEYS).map(([key, action]) => [<dt>{key}</dt>, <dd>{action}</dd>])}</dl>
          <p class="muted">On a Mac, ⌘ works for Ctrl, except in Ctrl+Space.</p>
          <button onClick={show(false)}>Close</button>
        </Dialog>
      )}
    </>
  );
}
