// One build at a time. The server runs it, so a refresh of the page takes it up again, running or finished.

import { signal } from "@preact/signals";
import { thisWindow } from "../../shared/storage";
import { panel } from "../layout";
import { deferParams } from "../preview";
import { call, RpcError, Unreachable } from "../server/rpc";
import { epoch } from "../server/status";
import type { LogRecord, NodeResult, Poll } from "../server/types";

const UNKNOWN_TASK = 10012;
const POLL_MS = 200;
const RETRY_MS = 1000;

export interface Build {
  label: string;
  token?: string;
  logs: LogRecord[];
  poll?: Poll & { results?: NodeResult[] };
  error?: Error;
  running: boolean;
}

export const build = signal<Build | null>(null);

const update = (fields: Partial<Build>) => {
  build.value = { ...build.value!, ...fields };
};

export function startBuild(what: string, select: string | null, fullRefresh = false) {
  if (build.value?.running) return;
  if (!select && !confirm("Build every seed, model and snapshot, and run every test?")) return;
  panel.value = "build";
  const params = { ...deferParams.value, select, full_refresh: fullRefresh, wait: false };
  const started = call<"build", { request_token: string }>("build", params);
  follow(
    what + (fullRefresh ? " (full refresh)" : ""),
    started.then((answer) => answer.request_token),
  );
}

export function resumeBuild() {
  const last = thisWindow.get<{ label: string; token: string }>("build");
  if (last) follow(last.label, Promise.resolve(last.token));
}

/** If this fails, so does the next poll, which says why. */
export const stopBuild = () => call("kill", { task_id: build.value!.token! }).catch(() => {});

async function follow(label: string, started: Promise<string>) {
  build.value = { label, logs: [], running: true };
  try {
    const token = await started;
    thisWindow.set("build", { label, token });
    update({ token });
    while (await pollOnce(token));
  } catch (error) {
    if (error instanceof RpcError && error.code === UNKNOWN_TASK) return forget();
    const logs = (error instanceof RpcError && error.data.logs) || [];
    update({ error: error as Error, logs: [...build.value.logs, ...logs] });
  }
  update({ running: false });
  epoch.value++;
}

/** The server does not know the build. That is news only if the page saw it running. */
function forget() {
  thisWindow.remove("build");
  if (build.value!.poll) update({ running: false, error: new Error("The server restarted before it was done.") });
  else build.value = null;
}

/** Returns whether to ask again. The build goes on while the server is out of reach. */
async function pollOnce(token: string): Promise<boolean> {
  const { logs } = build.value!;
  const poll = await call("poll", { request_token: token, logs_start: logs.length }).catch((error) => {
    if (!(error instanceof Unreachable)) throw error;
  });
  if (poll) update({ poll, logs: poll.logs.length ? [...logs, ...poll.logs] : logs });
  if (poll && poll.state !== "running") return false;
  await new Promise((resolve) => setTimeout(resolve, poll ? POLL_MS : RETRY_MS));
  return true;
}
