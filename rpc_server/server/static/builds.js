// One build at a time, with its progress and its log. A refresh of the page takes a running one up again.

import { $, count, duration, element, say, sleep } from "./dom.js";
import { call, Unreachable } from "./rpc.js";
import { thisWindow } from "./storage.js";

const POLL_MS = 200;
const RETRY_MS = 2000;
const BUTTONS = ["build", "build-upstream", "build-all"];
const TONES = { WARNING: "warning", ERROR: "bad", CRITICAL: "bad" };

export class Builds {
  #token = null;
  #finished;

  constructor(finished) {
    this.#finished = finished;
    // If this fails, so does the next poll, which says why.
    $("build-stop").addEventListener("click", () => call("kill", { task_id: this.#token }).catch(() => {}));
    const running = thisWindow.get("build");
    if (running) this.#watch(running.label, () => running.token);
  }

  start(label, select = null) {
    this.#watch(label, async () => (await call("build", { select, wait: false })).request_token);
  }

  async #watch(label, getToken) {
    setBusy(true);
    $("build-log").replaceChildren();
    $("build-progress").removeAttribute("value");
    say($("build-note"), `Building ${label}…`);
    try {
      this.#token = await getToken();
      thisWindow.set("build", { label, token: this.#token });
      say($("build-note"), ...outcome(label, await this.#follow(label)));
    } catch (error) {
      append(error.data?.logs ?? []);
      say($("build-note"), `Could not build ${label}: ${error.message}`, "bad");
    }
    thisWindow.remove("build");
    setBusy(false);
    this.#finished();
  }

  async #follow(label) {
    for (let seen = 0; ; await sleep(POLL_MS)) {
      const poll = await this.#poll(seen);
      seen += poll.logs.length;
      append(poll.logs);
      if (poll.state !== "running") return poll;
      if (!poll.progress?.total) continue;
      const { done, total } = poll.progress;
      Object.assign($("build-progress"), { max: total, value: done });
      say($("build-note"), `Building ${label}: ${done} of ${total}`);
    }
  }

  /** The build goes on while the server is out of reach, so the page keeps asking. */
  async #poll(seen) {
    for (; ; await sleep(RETRY_MS)) {
      try {
        return await call("poll", { request_token: this.#token, logs_start: seen });
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
      }
    }
  }
}

function setBusy(busy) {
  for (const id of BUTTONS) $(id).disabled = busy;
  $("build-stop").hidden = $("build-progress").hidden = !busy;
}

function append(records) {
  const log = $("build-log");
  const atEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  for (const { levelname, message } of records) {
    if (levelname !== "DEBUG") log.append(element("div", { class: TONES[levelname] }, message));
  }
  if (atEnd) log.scrollTop = log.scrollHeight;
}

function outcome(label, { state, results = [], elapsed }) {
  const time = duration(elapsed * 1000);
  if (state === "killed") return [`Stopped building ${label} after ${time}`, "warning"];
  if (state === "success") return [`Built ${label}: ${count(results.length, "node")} in ${time}`, "good"];
  const failed = results.filter(({ status }) => /error|fail/.test(status)).length;
  return [`Building ${label} failed: ${failed} of ${count(results.length, "node")}, in ${time}`, "bad"];
}
