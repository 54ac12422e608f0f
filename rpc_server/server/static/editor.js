// A text area over coloured lines. The browser does the editing, so undo, selection and input methods are its own.

import { CodeView } from "./code-view.js";
import { clamp, withControl } from "./dom.js";
import { positionOf } from "./positions.js";

const INDENT = "    ";
const GUTTER_PIXELS = 72;

export class Editor {
  /** The model that the text is compiled as, if any. */
  model = null;
  #root;
  #frame;

  /** `edited()` is called before the next frame, once for any number of changes: text may come in line by line. */
  constructor(root, edited) {
    this.#root = root;
    this.input = root.querySelector("textarea");
    this.view = new CodeView(root);
    this.input.addEventListener("input", () => {
      cancelAnimationFrame(this.#frame);
      this.#frame = requestAnimationFrame(() => {
        this.view.show(this.text);
        this.#revealCaret();
        edited();
      });
    });
    // On the parent, so that an open list of completions gets the keys first.
    root.addEventListener("keydown", (event) => event.defaultPrevented || event.isComposing || this.#key(event));
    // The lines are what scrolls. The text area tries to, in the moment before they grow.
    this.input.addEventListener("scroll", () => this.input.scrollTo(0, 0));
  }

  get text() {
    return this.input.value;
  }

  get caret() {
    return this.input.selectionDirection === "backward" ? this.input.selectionStart : this.input.selectionEnd;
  }

  /** The params that the methods about a place in the text take. */
  get cursor() {
    return { sql: this.text, model: this.model, ...positionOf(this.text, this.caret) };
  }

  /** The selected text, behind blanks that keep its lines and columns, or null. */
  get selection() {
    const { selectionStart, selectionEnd } = this.input;
    const selected = this.text.slice(selectionStart, selectionEnd);
    const { line, column } = positionOf(this.text, selectionStart);
    return selected.trim() ? "\n".repeat(line - 1) + " ".repeat(column - 1) + selected : null;
  }

  load(text, model, caret = 0) {
    this.model = model;
    this.input.value = text;
    this.view.show(this.text);
    this.#root.scrollTo(0, 0);
    this.moveTo(caret);
  }

  moveTo(offset) {
    this.input.setSelectionRange(offset, offset);
    this.#revealCaret();
  }

  replace(start, end, text) {
    this.input.focus();
    this.input.setSelectionRange(start, end);
    // The one way to change a text area that Ctrl+Z can undo.
    document.execCommand("insertText", false, text);
  }

  #revealCaret() {
    const root = this.#root;
    const caret = this.view.pointAt(this.caret);
    const box = root.getBoundingClientRect();
    const left = clamp(0, caret.left + 16 - box.left - root.clientWidth, caret.left - box.left - GUTTER_PIXELS);
    root.scrollBy(left, clamp(0, caret.bottom + 8 - box.top - root.clientHeight, caret.top - 8 - box.top));
  }

  #key(event) {
    const { selectionStart: start, selectionEnd: end } = this.input;
    const lineStart = this.text.slice(0, start).lastIndexOf("\n") + 1;
    if (event.key === "Enter" && !withControl(event)) {
      this.replace(start, end, "\n" + this.text.slice(lineStart, start).match(/^[ \t]*/)[0]);
    } else if (withControl(event) && (event.key === "]" || event.key === "[")) {
      this.#shift(lineStart, start, end, event.key === "]");
    } else {
      return;
    }
    event.preventDefault();
  }

  #shift(lineStart, start, end, inwards) {
    const lineEnd = (this.text + "\n").indexOf("\n", Math.max(start, end - 1));
    const lines = this.text.slice(lineStart, lineEnd);
    const shifted = inwards ? lines.replace(/^/gm, INDENT) : lines.replace(/^(\t| {1,4})/gm, "");
    if (shifted === lines) return;
    this.replace(lineStart, lineEnd, shifted);
    const newEnd = Math.max(end + shifted.length - lines.length, lineStart);
    this.input.setSelectionRange(start === end ? newEnd : lineStart, newEnd);
  }
}
