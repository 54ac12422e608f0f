// Starts the scratch tab.

import "../shared/base.css";
import "./scratch.css";
import { closeSearchPanel } from "@codemirror/search";
import { keymap } from "@codemirror/view";
import { render } from "preact";
import { withControl } from "../shared/format";
import { App } from "./app";
import { goToDefinition } from "./editor/definition";
import { followTabs } from "./editor/view";
import { resumeBuild } from "./panels/builds";
import { cancel, run } from "./results/runs";
import { status, watchStatus } from "./server/status";
import { followProject } from "./tabs/files";
import { current, save } from "./tabs/tabs";

const inDialog = () => document.querySelector("dialog[open]");

// Taken on the way down, before the editor, which has a use of its own for the key.
addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Enter" || !withControl(event) || event.isComposing || inDialog()) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) run();
  },
  true,
);
addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && !inDialog() && cancel());
// Each edit is stored at once. This keeps the cursor's place and the chosen CTE too.
addEventListener("pagehide", () => save(current.value));
status.subscribe((now) => {
  if (now?.project) document.title = `${now.project.name} · rpc-server`;
});

// Escape cancels a query before it collapses the selection that is being run.
followTabs([goToDefinition, keymap.of([{ key: "Escape", run: (view) => closeSearchPanel(view) || cancel() }])]);
followProject();
watchStatus();
resumeBuild();
render(<App />, document.body);
