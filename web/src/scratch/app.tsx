// The parts of the scratch tab, in their places.

import type { ComponentChild } from "preact";
import { useCallback } from "preact/hooks";
import { TabList } from "../shared/controls";
import { clamp, classes } from "../shared/format";
import { NodeList } from "../shared/node-list";
import { Compiled, useCompiled } from "./editor/compiled";
import { Editor } from "./editor/editor";
import { Header } from "./header";
import { type PanelName, panel, split, wide } from "./layout";
import { BuildPanel } from "./panels/build-panel";
import { build } from "./panels/builds";
import { DiffPanel } from "./panels/diff-panel";
import { LineagePanel } from "./panels/lineage-panel";
import { ProblemsPanel, useProblems } from "./panels/problems-panel";
import { StatePrompt } from "./preview";
import { Results } from "./results/results";
import { nodes } from "./server/project";
import { TokenDialog } from "./server/token";
import { openNode } from "./tabs/files";
import { TabStrip } from "./tabs/tab-strip";
import { current } from "./tabs/tabs";
import { Toolbar } from "./toolbar";

export const App = () => (
  <>
    <Header />
    <div id="columns">
      <Sidebar />
      <Main />
    </div>
    <TokenDialog />
  </>
);

function Sidebar() {
  const all = nodes.value;
  const search = useCallback(
    (words: string[]) =>
      all
        .filter(({ label }) => words.every((word) => label.toLowerCase().includes(word)))
        .map((node) => {
          const note = node.resource_type === "model" ? node["config.materialized"] : undefined;
          return { unique_id: node.unique_id, label: node.label, group: `${node.resource_type}s`, note, node };
        }),
    [all],
  );
  return (
    <nav aria-label="Project">
      <NodeList
        label="Find a model"
        search={search}
        open={({ node }) => openNode(node)}
        current={current.value.node.value?.unique_id}
      />
    </nav>
  );
}

function Main() {
  const tab = current.value;
  const compiled = useCompiled(tab);
  const compiledPane = <Compiled compiled={compiled} />;
  return (
    <main style={{ "--split": `${split.value}%` }}>
      <section id="work" class="pane" aria-label="Query">
        <TabStrip />
        <Toolbar tab={tab} compiledSql={compiled.data?.compiled_sql ?? ""} />
        {compiled.error?.data.param === "state" && <StatePrompt />}
        <div id="panes">
          <Editor />
          {wide.value && compiledPane}
        </div>
      </section>
      <Divider />
      <Output compiledPane={!wide.value && compiledPane} />
    </main>
  );
}

function Output({ compiledPane }: { compiledPane: ComponentChild }) {
  const tab = current.value;
  const chosen = panel.value === "compiled" && !compiledPane ? "results" : panel.value;
  const checked = useProblems(chosen === "problems");
  const { problems } = checked;
  const onlyWarnings = problems.every(({ severity }) => severity === "warning");
  const badge = problems.length > 0 && <span class={classes("badge", onlyWarnings && "mild")}>{problems.length}</span>;
  const panels: [PanelName, label: ComponentChild, content: ComponentChild][] = [
    ["results", "Results", <Results />],
    ["compiled", "Compiled", compiledPane],
    ["lineage", "Lineage", <LineagePanel key={tab} tab={tab} />],
    ["diff", "Diff", <DiffPanel tab={tab} />],
    ["build", build.value?.running ? "Build…" : "Build", <BuildPanel />],
    ["problems", ["Problems", badge], <ProblemsPanel {...checked} />],
  ];
  const choose = (name: PanelName) => {
    panel.value = name;
  };
  const offered = panels.filter(([, , content]) => content);
  return (
    <section class="pane" aria-label="Output">
      <TabList label="Output" chosen={chosen} choose={choose} tabs={offered.map(([name, label]) => [name, label])} />
      <div id="panel" class="pane" role="tabpanel">
        {panels.find(([name]) => name === chosen)?.[2]}
      </div>
    </section>
  );
}

function Divider() {
  const moveTo = (percent: number) => {
    split.value = Math.round(clamp(percent, 20, 85) * 10) / 10;
  };
  return (
    <div
      id="divider"
      role="separator"
      aria-label="Height of the editor"
      aria-valuenow={split.value}
      tabIndex={0}
      onKeyDown={({ key }) => moveTo(split.value + ({ ArrowUp: -5, ArrowDown: 5 }[key] ?? 0))}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientY }) => {
        const { top, height } = currentTarget.parentElement!.getBoundingClientRect();
        if (currentTarget.hasPointerCapture(pointerId)) moveTo((100 * (clientY - top)) / height);
      }}
    />
  );
}
