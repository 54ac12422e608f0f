// The list of completions at the caret.

import { choose, clamp, element } from "./dom.js";
import { offsetOf } from "./positions.js";
import { Latest } from "./rpc.js";

const DELAY_MS = 40;
// The text before the caret that opens the list unasked: part of a name, a dot, or a call's opening quote.
const TRIGGER = /([\p{L}_][\p{L}\d_]*\.?|[(,]\s*['"])$/u;

export class Completion {
  #editor;
  #list;
  #requests = new Latest();
  #items = [];
  #chosen = 0;
  #start = 0;
  // Whether Enter takes the choice. In plain SQL, unasked, it is more likely meant as a new line.
  #takesEnter = false;

  constructor(editor, list) {
    [this.#editor, this.#list] = [editor, list];
    const { input } = editor;
    input.addEventListener("input", (event) => this.#typed(event));
    input.addEventListener("keydown", (event) => event.isComposing || this.#key(event));
    for (const name of ["blur", "mousedown", "wheel"])
      input.addEventListener(name, () => this.close(), { passive: true });
    // The text area keeps the focus.
    list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  close() {
    this.#requests.cancel();
    this.#list.hidden = true;
    choose(this.#editor.input, this.#list, null);
  }

  #typed({ inputType, data }) {
    const { text, caret } = this.#editor;
    const goesOn = data?.length === 1 || (inputType === "deleteContentBackward" && !this.#list.hidden);
    if (!goesOn || !TRIGGER.test(text.slice(Math.max(caret - 100, 0), caret))) return this.close();
    // Until the answer comes, the list shows only what still fits, so that a quick Tab cannot take something else.
    if (!this.#list.hidden) this.#show(this.#items.filter(({ label }) => label.toLowerCase().includes(this.#word)));
    this.#request(false);
  }

  get #word() {
    return this.#editor.text.slice(this.#start, this.#editor.caret).toLowerCase();
  }

  #request(asked) {
    const { cursor } = this.#editor;
    const done = ({ items, start_column }) => {
      this.#start = offsetOf(cursor.sql, cursor.line, start_column);
      const finished = !asked && items.some(({ label }) => label.toLowerCase() === this.#word);
      this.#takesEnter =
        asked || /['".]/.test(cursor.sql[this.#start - 1]) || /\{[{%][^}]*$/.test(cursor.sql.slice(0, this.#start));
      this.#show(finished ? [] : items);
    };
    this.#requests.request("complete", cursor, { delay: asked ? 0 : DELAY_MS, done, failed: () => this.close() });
  }

  #show(items) {
    this.#items = items;
    if (!items.length) return this.close();
    const options = items.map(({ label, kind, detail }, index) =>
      element(
        "div",
        { role: "option", id: `completion-${index}`, title: detail, click: () => this.#accept(index) },
        element("code", {}, label),
        element("span", { class: "fill" }, detail && detail !== kind ? `${kind} · ${detail}` : kind),
      ),
    );
    const list = this.#list;
    list.replaceChildren(...options);
    list.hidden = false;
    const { left, top, bottom } = this.#editor.view.pointAt(this.#start);
    list.style.left = `${clamp(left - 9, 0, innerWidth - list.offsetWidth)}px`;
    list.style.top = `${bottom + list.offsetHeight > innerHeight ? top - list.offsetHeight : bottom}px`;
    this.#choose(0);
  }

  #choose(index) {
    this.#chosen = (index + this.#items.length) % this.#items.length;
    choose(this.#editor.input, this.#list, this.#list.children[this.#chosen]);
  }

  #accept(index) {
    const { insert, label } = this.#items[index];
    this.#editor.replace(this.#start, this.#editor.caret, insert ?? label);
    this.close();
  }

  #key(event) {
    const { key } = event;
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey);
    if (event.ctrlKey && key === " ") {
      this.#request(true);
    } else if (this.#list.hidden) {
      return /^(Arrow|Home|End|Page|Enter|Escape)/.test(key) && this.close();
    } else if (plain && (key === "ArrowDown" || key === "ArrowUp")) {
      this.#choose(this.#chosen + (key === "ArrowDown" ? 1 : -1));
      this.#takesEnter = true;
    } else if (plain && (key === "Tab" || (key === "Enter" && this.#takesEnter))) {
      this.#accept(this.#chosen);
    } else if (key === "Escape") {
      this.close();
    } else {
      return /^(Arrow|Home|End|Page|Enter)/.test(key) && this.close();
    }
    event.preventDefault();
  }
}
