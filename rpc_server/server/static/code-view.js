// Numbered, coloured lines of code, with marks under the mistakes.

import { element } from "./dom.js";
import { classify, KINDS } from "./syntax.js";

// Longer text is shown without colours, so that typing in it stays quick.
const MAX_COLOURED_CHARACTERS = 300_000;
const MARKS = { error: 16, warning: 32 };

export class CodeView {
  #gutter = element("div", { class: "gutter", "aria-hidden": "true" });
  #lines = element("div", { class: "lines" });
  #shown = [];

  constructor(root) {
    root.prepend(this.#gutter, this.#lines);
    // The text area has the same text.
    if (root.querySelector("textarea")) this.#lines.setAttribute("aria-hidden", "true");
  }

  /** `marks` have `start`, `end` and `severity`. Only the lines that differ from last time are made anew. */
  show(text, marks = []) {
    const kinds = text.length > MAX_COLOURED_CHARACTERS ? new Uint8Array(text.length) : classify(text);
    for (const { start, end, severity } of marks) for (let at = start; at < end; at++) kinds[at] |= MARKS[severity];
    let offset = 0;
    const lines = text
      .split("\n")
      .map((line) => ({ line, kinds: kinds.subarray(offset, (offset += line.length + 1) - 1) }));
    const old = this.#shown;
    const most = Math.min(old.length, lines.length);
    let [head, tail] = [0, 0];
    while (head < most && same(old[head], lines[head])) head++;
    while (head + tail < most && same(old.at(-1 - tail), lines.at(-1 - tail))) tail++;
    const nodes = [...this.#lines.children];
    for (const node of nodes.slice(head, old.length - tail)) node.remove();
    for (const line of lines.slice(head, lines.length - tail))
      this.#lines.insertBefore(draw(line), nodes[old.length - tail] ?? null);
    if (old.length !== lines.length) this.#gutter.textContent = lines.map((_, index) => index + 1).join("\n");
    this.#shown = lines;
  }

  /** Where on the screen the place before this offset is. */
  pointAt(offset) {
    let index = 0;
    while (index < this.#shown.length - 1 && offset > this.#shown[index].line.length)
      offset -= this.#shown[index++].line.length + 1;
    const line = this.#lines.children[index];
    const { left, top, bottom } = line.getBoundingClientRect();
    for (const span of line.children) {
      if (offset <= span.textContent.length) {
        const range = document.createRange();
        range.setStart(span.firstChild, offset);
        return { left: range.getBoundingClientRect().left, top, bottom };
      }
      offset -= span.textContent.length;
    }
    return { left, top, bottom };
  }
}

function same(one, other) {
  return one.line === other.line && one.kinds.every((kind, at) => kind === other.kinds[at]);
}

function draw({ line, kinds }) {
  const node = element("div");
  for (let start = 0, end = 1; start < line.length; end++) {
    if (end < line.length && kinds[end] === kinds[start]) continue;
    const kind = kinds[start];
    const mark = kind & MARKS.error ? " marked" : kind & MARKS.warning ? " marked marked-warning" : "";
    node.append(element("span", { class: KINDS[kind % MARKS.error] + mark }, line.slice(start, end)));
    start = end;
  }
  return node;
}
