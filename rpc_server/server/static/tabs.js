// The query tabs. Each is stored under a key of its own, so two windows do not overwrite each other's.

import { $, arrowKeys, element } from "./dom.js";
import { lasting, thisWindow } from "./storage.js";

/** A tab has `id`, `title`, `text` and `caret`. One opened from the project adds `node` and the `original` text. */
export class Tabs {
  current = null;
  #tabs = lasting
    .all("tab:")
    .filter((tab) => typeof tab?.text === "string")
    .sort((a, b) => a.id - b.id);
  #closed = [];
  #events;

  /** `events` has `selected(tab)` and `closed(tab)`. */
  constructor(events) {
    this.#events = events;
    arrowKeys($("tabs"));
    $("tabs").addEventListener("keydown", ({ key }) => {
      if (key !== "Delete") return;
      this.#close(this.current);
      $("tabs").querySelector('[aria-selected="true"]').focus();
    });
    $("reopen").addEventListener("click", () => this.add(this.#closed.pop()));
  }

  /** Select the tab that was in front last time. Returns whether this is the first visit. */
  restore() {
    const id = thisWindow.get("current") ?? lasting.get("current");
    const first = !this.#tabs.length;
    if (first) this.add();
    else this.select(this.#tabs.find((tab) => tab.id === id) ?? this.#tabs[0]);
    return first;
  }

  find(uniqueId) {
    return this.#tabs.find((tab) => tab.node?.unique_id === uniqueId);
  }

  add(fields = {}) {
    let number = 1;
    while (this.#tabs.some(({ title }) => title === `Query ${number}`)) number++;
    const tab = { title: `Query ${number}`, text: "", caret: 0, ...fields, id: Date.now() + Math.random() };
    this.#tabs.push(tab);
    this.update(tab, {});
    this.select(tab);
  }

  update(tab, fields) {
    const wasEdited = isEdited(tab);
    $("unsaved").hidden = lasting.set(`tab:${tab.id}`, Object.assign(tab, fields));
    if (wasEdited !== isEdited(tab)) this.#draw();
  }

  select(tab) {
    this.current = tab;
    for (const store of [thisWindow, lasting]) store.set("current", tab.id);
    this.#draw();
    this.#events.selected(tab);
  }

  #close(tab) {
    const index = this.#tabs.indexOf(tab);
    this.#tabs.splice(index, 1);
    lasting.remove(`tab:${tab.id}`);
    if (tab.node ? isEdited(tab) : tab.text.trim()) this.#closed.push(tab);
    this.#events.closed(tab);
    if (!this.#tabs.length) this.add();
    else if (tab === this.current) this.select(this.#tabs[index] ?? this.#tabs.at(-1));
    else this.#draw();
  }

  #draw() {
    $("tabs").replaceChildren(...this.#tabs.map((tab) => this.#button(tab)));
    $("tabs").querySelector('[aria-selected="true"]')?.scrollIntoView({ inline: "nearest" });
    $("reopen").hidden = !this.#closed.length;
  }

  #button(tab) {
    const selected = tab === this.current;
    const click = ({ target }) => (target.matches(".close") ? this.#close(tab) : selected || this.select(tab));
    return element(
      "div",
      { role: "tab", "aria-selected": selected, tabindex: selected ? 0 : -1, click },
      tab.title + (isEdited(tab) ? " •" : ""),
      element("span", { class: "close", title: "Close (Delete)", "aria-hidden": "true" }, "×"),
    );
  }
}

export const isEdited = (tab) => Boolean(tab.node) && tab.text !== tab.original;
