// Tabs that show the project's nodes.

import { batch, effect, untracked } from "@preact/signals";
import { goTo, hint, view } from "../editor/view";
import { findNode, firstQuery, loadNodes, nodes, type ProjectNode, textOf } from "../server/project";
import { Unreachable } from "../server/rpc";
import { epoch } from "../server/status";
import type { Tab } from "./tab";
import { add, current, firstVisit, save, select, tabs } from "./tabs";

export async function openNode(node: ProjectNode | undefined, line?: number | null, column?: number | null) {
  if (!node) return;
  const find = () => tabs.value.find((tab) => tab.node.value?.unique_id === node.unique_id);
  try {
    const text = find() ? "" : await textOf(node);
    // Looked for again, since a double click asks twice.
    const tab = find();
    if (tab) select(tab);
    else add({ title: node.label, node, text, original: text });
  } catch (error) {
    if (!(error instanceof Unreachable)) hint.value = `Could not open ${node.label}. ${(error as Error).message}`;
    return;
  }
  if (line) goTo(line, column ?? 1);
  view.focus();
}

/** A model's tab takes its file's new text, unless it has been edited here. */
async function followFile(tab: Tab) {
  const node = findNode(tab.node.value?.unique_id);
  const original = node && (await textOf(node).catch(() => null));
  if (!original) return;
  batch(() => {
    if (!tab.edited.value) tab.text.value = original;
    tab.original.value = original;
    tab.node.value = node;
  });
  save(tab);
}

export function followProject() {
  let greeted = !firstVisit;
  const greet = (tab: Tab) => {
    if (greeted) return;
    greeted = true;
    if (tab.text.value) return;
    tab.text.value = firstQuery();
    save(tab);
  };
  // If there is no list, the banner says why.
  epoch.subscribe((now) => now && loadNodes().then(() => greet(current.value), Boolean));
  effect(() => {
    const tab = nodes.value.length && current.value;
    if (tab) untracked(() => followFile(tab));
  });
}
