// What the server says of the text: marks under mistakes, and a line about whatever is at the caret.

import { say, withControl } from "./dom.js";
import { offsetOf } from "./positions.js";
import { Latest } from "./rpc.js";

const CHECK_DELAY_MS = 400;
const DEFINITION_DELAY_MS = 150;
const USAGE = "Ctrl+Space completes. F12 opens the model at the cursor.";

export class Insight {
  #editor;
  #hint;
  #open;
  #checks = new Latest();
  #definitions = new Latest();
  #marks = [];

  /** `open(uniqueId)` opens a node of the project. */
  constructor(editor, hint, open) {
    [this.#editor, this.#hint, this.#open] = [editor, hint, open];
    const { input } = editor;
    document.addEventListener("selectionchange", () => document.activeElement === input && this.#describe());
    input.addEventListener("click", (event) => withControl(event) && this.#goToDefinition());
    input.addEventListener("keydown", (event) => {
      if (event.key !== "F12" && event.key !== "F8") return;
      event.preventDefault();
      if (event.key === "F12") this.#goToDefinition();
      else this.#goToNextMark();
    });
  }

  /** Check the text as it is now. */
  refresh() {
    const { text, model } = this.#editor;
    this.#marks = [];
    this.#describe();
    const done = ({ diagnostics }) => this.#mark(diagnostics);
    this.#checks.request("check_sql", { sql: text, model }, { delay: CHECK_DELAY_MS, done });
  }

  /** Mark where a run failed, unless the check has found something already. */
  markError({ message, file, line, column = 1 }) {
    if (line && !file && !this.#marks.length) this.#mark([{ message, line, column, severity: "error" }]);
  }

  #mark(diagnostics) {
    this.#marks = diagnostics.map((diagnostic) => ({ ...diagnostic, ...span(this.#editor.text, diagnostic) }));
    this.#editor.view.show(this.#editor.text, this.#marks);
    this.#describe();
  }

  #describe() {
    const { caret, cursor } = this.#editor;
    const here = this.#marks.find(({ start, end }) => start <= caret && caret <= end);
    const mark = here ?? this.#marks[0];
    if (mark) {
      const others = this.#marks.length > 1 ? ` (${this.#marks.length - 1} more: F8)` : "";
      const message = `Line ${mark.line}, column ${mark.column}: ${mark.message.split("\n")[0]}${others}`;
      say(this.#hint, message, mark.severity === "error" ? "bad" : "warning");
    } else {
      say(this.#hint, USAGE, "muted");
    }
    this.#definitions.cancel();
    if (here || !/\{[{%][^}]*$/.test(cursor.sql.slice(Math.max(caret - 500, 0), caret))) return;
    const done = (definition) => this.#showDefinition(definition);
    this.#definitions.request("definition", cursor, { delay: DEFINITION_DELAY_MS, done });
  }

  #showDefinition({ detail, description, file, line }) {
    const parts = [detail, file && `${file}:${line}`, description].filter(Boolean);
    if (parts.length) say(this.#hint, parts.join(" · "));
  }

  #goToDefinition() {
    const done = (definition) => {
      this.#showDefinition(definition);
      this.#open(definition.unique_id);
    };
    // Not one of the caret's own requests, which the click's change of selection would cancel.
    new Latest().request("definition", this.#editor.cursor, { done });
  }

  #goToNextMark() {
    const mark = this.#marks.find(({ start }) => start > this.#editor.caret) ?? this.#marks[0];
    if (mark) this.#editor.moveTo(mark.start);
  }
}

/** The offsets to underline. A mark on nothing, as at the end of a line, goes on the character before. */
function span(text, { line, column, end_line, end_column }) {
  const start = offsetOf(text, line, column);
  const end = end_line ? offsetOf(text, end_line, end_column) : start + text.slice(start).match(/^(\w+|.?)/)[0].length;
  if (text.slice(start, end).trim()) return { start, end };
  const before = text.slice(0, start).trimEnd().length;
  return { start: Math.max(before - 1, 0), end: Math.max(before, 1) };
}
