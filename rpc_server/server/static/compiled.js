// The compiled SQL, which follows the typing.

import { CodeView } from "./code-view.js";
import { $, duration, say } from "./dom.js";
import { Latest } from "./rpc.js";

const DELAY_MS = 100;
const TIMEOUT_SECONDS = 30;

export class Compiled {
  #view = new CodeView($("compiled"));
  #requests = new Latest();
  #sql = "";

  constructor() {
    $("copy").hidden = !navigator.clipboard;
    $("copy").addEventListener("click", async () => {
      await navigator.clipboard.writeText(this.#sql);
      say($("compiled-note"), "Copied");
    });
  }

  clear() {
    this.#view.show((this.#sql = ""));
  }

  /** Text that does not compile leaves the last SQL in place, dimmed, so the pane does not flash with each key. */
  refresh({ text, model }) {
    const done = ({ compiled_sql, timing: [step] }) => {
      this.#view.show((this.#sql = compiled_sql));
      this.#note(`Compiled SQL · ${duration(milliseconds(step))}`, false);
    };
    const failed = (error) => this.#note(`Not compiled: ${error.message}`, true);
    const params = { sql: text, model, wait: true, timeout_seconds: TIMEOUT_SECONDS };
    this.#requests.request("compile_sql", params, { delay: DELAY_MS, done, failed });
  }

  #note(text, stale) {
    say($("compiled-note"), text, stale ? "bad" : null);
    $("compiled-note").title = text;
    $("compiled").classList.toggle("stale", stale);
    $("copy").disabled = stale;
  }
}

/** How long a step of an answer's `timing` took. `Date` alone would drop the microseconds. */
export function milliseconds({ started_at, finished_at }) {
  const exact = (stamp) => Date.parse(`${stamp.slice(0, 19)}Z`) + Number(stamp.slice(20, 26)) / 1000;
  return exact(finished_at) - exact(started_at);
}
