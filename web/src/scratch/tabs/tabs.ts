// The open tabs, which all windows share through storage. Each tab has a key of its own there.

import { batch, signal } from "@preact/signals";
import { lasting, thisWindow } from "../../shared/storage";
import { type StoredTab, Tab } from "./tab";

const MAX_CLOSED = 30;

const isTab = (stored: StoredTab | null): stored is StoredTab => typeof stored?.text === "string";
const newId = () => Date.now() + Math.random();

const restored = lasting.all<StoredTab>("tab:").filter(isTab);
export const firstVisit = !restored.length;
export const tabs = signal(restored.sort((a, b) => a.id - b.id).map((stored) => new Tab(stored)));
/** Whether the browser refused the last write. */
export const unsaved = signal(false);
/** The closed tabs that had work in them, oldest first. */
export const closed = signal(lasting.get<StoredTab[]>("closed") ?? []);

const lastInFront = thisWindow.get("current") ?? lasting.get("current");
export const current = signal(tabs.value.find((tab) => tab.id === lastInFront) ?? tabs.value[0] ?? create({}));

export function select(tab: Tab) {
  current.value = tab;
  for (const store of [thisWindow, lasting]) store.set("current", tab.id);
}

export function add(fields: Partial<StoredTab> = {}) {
  select(create(fields));
}

function create(fields: Partial<StoredTab>): Tab {
  const tab = new Tab({ title: freeTitle((n) => `Query ${n}`), text: "", caret: 0, ...fields, id: newId() });
  tabs.value = [...tabs.value, tab];
  save(tab);
  return tab;
}

function freeTitle(numbered: (n: number) => string, from = 1): string {
  let n = from;
  while (tabs.value.some((tab) => tab.title.value === numbered(n))) n++;
  return numbered(n);
}

/** Give a tab the text that the user has typed or asked for. */
export function edit(tab: Tab, text: string) {
  tab.typedHere = true;
  tab.text.value = text;
  save(tab);
}

export function save(tab: Tab) {
  if (!tabs.value.includes(tab)) return;
  takeIn(tab.id);
  const kept = lasting.set(`tab:${tab.id}`, tab);
  if (kept) tab.storedText = tab.text.value;
  unsaved.value = !kept;
}

/**
 * Take in what another window has stored under this id. If both windows have typed in the tab, neither text wins:
 * this window's becomes a tab of its own.
 */
function takeIn(id: number) {
  const stored = lasting.get<StoredTab>(`tab:${id}`);
  const tab = tabs.value.find((each) => each.id === id);
  if (!isTab(stored) || stored.text === tab?.storedText) return;
  if (tab && !(tab.typedHere && tab.hasWork && tab.text.value !== stored.text)) {
    tab.typedHere = false;
    return tab.load(stored);
  }
  if (tab) {
    tab.id = newId();
    tab.title.value = freeTitle((n) => `${tab.title.value} (${n})`, 2);
    save(tab);
    if (tab === current.value) select(tab);
  }
  tabs.value = [...tabs.value, new Tab(stored)].sort((a, b) => a.id - b.id);
}

export function close(closing: Tab[]) {
  for (const tab of closing) save(tab);
  setClosed([...closed.value, ...closing.filter((tab) => tab.hasWork).map((tab) => tab.toJSON())], closing.length);
  for (const tab of closing) lasting.remove(`tab:${tab.id}`);
  drop(closing);
}

export function reopen() {
  const last = closed.value.at(-1);
  setClosed(closed.value.slice(0, -1), closed.value.length);
  if (last) add(last);
}

function setClosed(list: StoredTab[], atLeast: number) {
  closed.value = list.slice(-Math.max(MAX_CLOSED, atLeast));
  lasting.set("closed", closed.value);
}

function drop(gone: Tab[]) {
  const after = tabs.value.slice(tabs.value.indexOf(current.value)).find((tab) => !gone.includes(tab));
  batch(() => {
    tabs.value = tabs.value.filter((tab) => !gone.includes(tab));
    select(after ?? tabs.value.at(-1) ?? create({}));
  });
}

select(current.value);
lasting.watch("tab:", (id) => {
  const tab = tabs.value.find((each) => each.id === Number(id));
  const stored = lasting.get<StoredTab>(`tab:${id}`);
  if (tab && !stored) return drop([tab]);
  if (tab && stored) tab.title.value = stored.title;
  takeIn(Number(id));
});
lasting.watch("closed", () => {
  closed.value = lasting.get("closed") ?? [];
});
