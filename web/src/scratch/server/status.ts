// Keeps asking for the server's state.

import { batch, signal } from "@preact/signals";
import { call, offline } from "./rpc";
import type { StatusResult } from "./types";

const AT_REST_MS = 2000;
const IN_FLUX_MS = 500;

export const status = signal<StatusResult | null>(null);
/** Goes up whenever the same request might get another answer: after a file changes, a build, or a reconnection. */
export const epoch = signal(0);

let timer: number | undefined;
let asking = false;

const version = (of: StatusResult | null) => of && `${of.pid} ${of.timestamp} ${of.state}`;

async function refresh() {
  if (asking) return;
  clearTimeout(timer);
  asking = true;
  const answer = await call("status", {}).catch(() => null);
  asking = false;
  if (answer && (offline.value || version(answer) !== version(status.value))) {
    batch(() => {
      offline.value = false;
      status.value = answer;
      epoch.value++;
    });
  }
  if (!document.hidden) timer = setTimeout(refresh, answer?.state === "ready" ? AT_REST_MS : IN_FLUX_MS);
}

export function watchStatus() {
  // Whoever comes back to the page has often just saved a file.
  addEventListener("focus", refresh);
  document.addEventListener("visibilitychange", refresh);
  refresh();
}
