// The scratch tab: joins the parts together.

import { Builds } from "./builds.js";
import { Compiled } from "./compiled.js";
import { Completion } from "./completion.js";
import { $, say, withControl } from "./dom.js";
import { Editor } from "./editor.js";
import { setUpFrame, showPanel } from "./frame.js";
import { Insight } from "./insight.js";
import { Lineage } from "./lineage.js";
import { offsetOf } from "./positions.js";
import { firstQuery, hasOwnText, listNodes, selector, textOf } from "./project.js";
import { Results } from "./results.js";
import { Sidebar } from "./sidebar.js";
import { Status } from "./status.js";
import { cteNames, firstReference } from "./syntax.js";
import { isEdited, Tabs } from "./tabs.js";

let nodes = [];

const editor = new Editor($("editor"), refresh);
const completion = new Completion(editor, $("completions"));
const insight = new Insight(editor, $("hint"), openById);
const compiled = new Compiled();
const results = new Results();
const lineage = new Lineage(openById);
const sidebar = new Sidebar(open);
const builds = new Builds(refresh);
const status = new Status({ changed: projectChanged, open: openById });
const tabs = new Tabs({ selected: showTab, closed: (tab) => results.cancel(tab) });

function showTab(tab) {
  completion.close();
  compiled.clear();
  editor.load(tab.text, tab.node && hasOwnText(tab.node) ? tab.node.unique_id : null, tab.caret);
  $("cte").value = "";
  results.show(tab);
  refresh();
  followFile(tab);
}

/** Bring all that depends on the text up to date. */
function refresh() {
  const tab = tabs.current;
  say(
    $("file"),
    [isEdited(tab) && "Edits stay here", tab.node?.original_file_path].filter(Boolean).join(" · "),
    "muted",
  );
  $("revert").hidden = !isEdited(tab);
  $("build").hidden = $("build-upstream").hidden = !tab.node || tab.node.resource_type === "source";
  listCtes();
  compiled.refresh(editor);
  insight.refresh();
  showLineage();
}

function listCtes() {
  const [select, names] = [$("cte"), cteNames(editor.text)];
  const chosen = names.includes(select.value) ? select.value : "";
  select.replaceChildren(new Option("Whole query", ""), ...names.map((name) => new Option(`CTE ${name}`, name)));
  Object.assign(select, { value: chosen, hidden: !names.length });
  labelRun();
}

function labelRun() {
  $("run-label").textContent = editor.selection ? "Run selection" : $("cte").value ? "Run CTE" : "Run";
}

function showLineage() {
  if (!$("lineage").hidden) lineage.show(tabs.current.node?.unique_id ?? firstReference(editor.text));
}

async function run() {
  const { text, model, selection } = editor;
  if (!text.trim()) return editor.input.focus();
  showPanel("results");
  const cte = (!selection && $("cte").value) || null;
  const error = await results.run({ sql: selection ?? text, model, cte, limit: Number($("limit").value) });
  if (error?.data && editor.text === text) insight.markError(error.data);
  else if (error) status.refresh();
}

function build(label, select) {
  showPanel("builds");
  builds.start(label, select);
}

async function open(node, line = null) {
  try {
    const text = tabs.find(node.unique_id) ? null : await textOf(node);
    // Looked for again, since a double click asks twice.
    const tab = tabs.find(node.unique_id);
    if (tab) tabs.select(tab);
    else tabs.add({ title: node.label, node, text, original: text });
  } catch (error) {
    return say($("hint"), `Could not open ${node.label}: ${error.message}`, "bad");
  }
  editor.input.focus();
  if (line) editor.moveTo(offsetOf(editor.text, line));
}

function openById(uniqueId, line = null) {
  const node = nodes.find(({ unique_id }) => unique_id === uniqueId);
  if (node) open(node, line);
}

/** A model's tab takes its file's new text, unless it has been edited here. */
async function followFile(tab) {
  const node = nodes.find(({ unique_id }) => unique_id === tab.node?.unique_id);
  const original = node && (await textOf(node).catch(() => null));
  if (!original) return;
  const text = isEdited(tab) ? tab.text : original;
  const changed = text !== tab.text;
  tabs.update(tab, { node, original, text });
  if (changed && tab === tabs.current) showTab(tab);
}

async function projectChanged() {
  // The status line says why there is no list.
  nodes = await listNodes().catch(() => nodes);
  sidebar.show(nodes);
  if (firstVisit && !editor.text) {
    const text = firstQuery(nodes);
    tabs.update(tabs.current, { text, caret: text.length });
    showTab(tabs.current);
  }
  firstVisit = false;
  refresh();
  followFile(tabs.current);
}

editor.input.addEventListener("input", () => tabs.update(tabs.current, { text: editor.text, caret: editor.caret }));
editor.input.addEventListener("blur", () => (tabs.current.caret = editor.caret));
document.addEventListener("selectionchange", labelRun);
$("cte").addEventListener("change", labelRun);
$("lineage").addEventListener("show", showLineage);

const clicks = {
  run,
  "new-tab": () => {
    tabs.add();
    editor.input.focus();
  },
  revert: () => editor.replace(0, editor.text.length, tabs.current.original),
  build: () => build(tabs.current.title, selector(tabs.current.node)),
  "build-upstream": () => build(`+${tabs.current.title}`, selector(tabs.current.node, "+")),
  "build-all": () => confirm("Build every seed, model and snapshot, and run every test?") && build("the project"),
};
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") return results.cancel();
  if (!withControl(event) || (event.key !== "Enter" && event.key !== "k")) return;
  event.preventDefault();
  if (event.key === "k") $("filter").select();
  else if (!event.repeat) run();
});

setUpFrame();
let firstVisit = tabs.restore();
editor.input.focus();
status.refresh();
