// The server's state in the header, and the project's problems.

import { $, element, say, setChildren } from "./dom.js";
import { call } from "./rpc.js";

const AT_REST_MS = 4000;
const IN_FLUX_MS = 1000;
const STATES = {
  ready: ["Ready", "good"],
  compiling: ["Compiling", "warning"],
  error: ["Project does not load", "bad"],
};

export class Status {
  #events;
  #timer;
  #seen = null;
  #asking = false;

  /** `events` has `changed()`, for when the project may be different, and `open(uniqueId, line)`. */
  constructor(events) {
    this.#events = events;
    // Whoever comes back to the page has often just saved a file.
    addEventListener("focus", () => this.refresh());
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  async refresh() {
    if (this.#asking) return;
    clearTimeout(this.#timer);
    this.#asking = true;
    const status = await call("status").catch((error) => this.#showDown(error));
    this.#asking = false;
    if (status) this.#show(status);
    if (!document.hidden)
      this.#timer = setTimeout(() => this.refresh(), status?.state === "ready" ? AT_REST_MS : IN_FLUX_MS);
  }

  #showDown({ message }) {
    this.#seen = null;
    say($("state"), "Not connected", "bad");
    showBanner(`${message} Your tabs are kept, and the page reconnects by itself.`);
  }

  #show({ state, error, project, diagnostics, pid, timestamp }) {
    say($("state"), ...STATES[state]);
    showBanner(error?.message);
    if (project) {
      $("project").textContent = `${project.name} · ${project.adapter} · ${project.target}`;
      document.title = `${project.name} · rpc-server`;
    }
    const version = `${pid} ${timestamp} ${state}`;
    if (version === this.#seen) return;
    this.#seen = version;
    this.#showProblems(diagnostics);
    if (state !== "error") this.#events.changed();
  }

  #showProblems(diagnostics) {
    $("problem-count").hidden = !diagnostics.length;
    $("problem-count").textContent = diagnostics.length;
    const entries = diagnostics.map(({ message, file, line, unique_id }) => {
      const place = element("code", { class: "bad" }, [file, line].filter(Boolean).join(":"));
      return element("button", { click: () => this.#events.open(unique_id, line) }, place, message);
    });
    setChildren(
      $("problems"),
      entries.length ? entries : [element("p", { class: "muted" }, "The project has no problems.")],
    );
  }
}

function showBanner(text) {
  $("banner").hidden = !text;
  say($("banner"), text ?? "");
}
