// The bar over the editor: running the tab, and building its model.

import { useMemo } from "preact/hooks";
import { Menu, Select } from "../shared/controls";
import { figure } from "../shared/format";
import { cteNames } from "./editor/ctes";
import { editorState } from "./editor/view";
import { build, startBuild } from "./panels/builds";
import { PreviewControls } from "./preview";
import { cancel, limit, run, runOf } from "./results/runs";
import { type ProjectNode, selector } from "./server/project";
import type { Tab } from "./tabs/tab";
import { edit } from "./tabs/tabs";

const LIMITS = [100, 1000, 10_000, 100_000, 500_000].map((rows) => [String(rows), `Limit ${figure(rows)}`] as const);

export function Toolbar({ tab, compiledSql }: { tab: Tab; compiledSql: string }) {
  const node = tab.node.value;
  return (
    <div class="bar" id="toolbar">
      <RunButton tab={tab} />
      <CteSelect tab={tab} compiledSql={compiledSql} />
      <Select label="Row limit" value={limit} choices={LIMITS} />
      <PreviewControls />
      {runOf(tab).value?.state === "running" && (
        <button title="Escape" onClick={() => cancel()}>
          Cancel
        </button>
      )}
      <span class="fill" />
      {tab.edited.value && (
        <button title="Go back to the text of the file" onClick={() => edit(tab, tab.original.value)}>
          Revert
        </button>
      )}
      {node && node.resource_type !== "source" && <BuildMenu node={node} />}
    </div>
  );
}

function RunButton({ tab }: { tab: Tab }) {
  const state = editorState.value;
  const { from, to } = state.selection.main;
  return (
    <button id="run" class="primary" onClick={run}>
      {state.sliceDoc(from, to).trim() ? "Run selection" : tab.cte.value ? "Run CTE" : "Run"} <kbd>Ctrl+Enter</kbd>
    </button>
  );
}

/** The choice is the tab's. It holds while the text does not compile, or does not have that CTE. */
function CteSelect({ tab, compiledSql }: { tab: Tab; compiledSql: string }) {
  const found = useMemo(() => cteNames(compiledSql), [compiledSql]);
  const names = [...new Set([...found, tab.cte.value])].filter(Boolean);
  const choices = [["", "Whole query"] as const, ...names.map((name) => [name, `CTE ${name}`] as const)];
  return names.length ? <Select label="What to run" value={tab.cte} choices={choices} /> : null;
}

function BuildMenu({ node }: { node: ProjectNode }) {
  const item = (text: string, before = "", after = "", fullRefresh = false) => (
    <button
      disabled={build.value?.running}
      onClick={() => startBuild(before + node.label + after, selector(node, before, after), fullRefresh)}
    >
      {text}
    </button>
  );
  return (
    <Menu label="Build the saved file" face="Build ▾">
      {item(`Build ${node.label}`)}
      {item("Build with upstream", "+")}
      {item("Build with downstream", "", "+")}
      {item("Build with full refresh", "", "", true)}
    </Menu>
  );
}
