// The Build panel: what to build, how it is going, what failed, and the log.

import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Checkbox, TextInput } from "../../shared/controls";
import { classes, count, duration } from "../../shared/format";
import { Unreachable } from "../server/rpc";
import type { NodeResult } from "../server/types";
import { type Build, build, startBuild, stopBuild } from "./builds";
import { FailedNode } from "./failed-node";

const TONES: Record<string, string> = { WARNING: "warning", ERROR: "bad", CRITICAL: "bad" };
const MAX_LOG_LINES = 2000;

const selection = signal("");
const fullRefresh = signal(false);

const failed = ({ status }: NodeResult) => /error|fail/.test(status);

function submit(event: SubmitEvent) {
  event.preventDefault();
  const select = selection.value.trim();
  startBuild(select || "the project", select || null, fullRefresh.value);
}

export function BuildPanel() {
  const last = build.value;
  return (
    <>
      <form class="bar" onSubmit={submit}>
        <TextInput label="Selection" placeholder="A selection, such as +orders or tag:daily" value={selection} />
        <Checkbox label="Full refresh" value={fullRefresh} title="Rebuild incremental models and seeds from nothing" />
        <button disabled={last?.running}>{selection.value.trim() ? "Build selection" : "Build project"}</button>
      </form>
      {last ? (
        <Report key={last.token} build={last} />
      ) : (
        <p class="empty">Nothing has been built from this page yet.</p>
      )}
    </>
  );
}

function Report({ build: last }: { build: Build }) {
  const frame = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const results = last.poll?.results ?? [];
  const troubled = [...results.filter(failed), ...results.filter(({ status }) => status === "warn")];
  useLayoutEffect(() => {
    if (troubled.length) frame.current!.scrollTop = 0;
    else if (following.current) frame.current!.scrollTop = frame.current!.scrollHeight;
  }, [last.logs, troubled.length]);
  const onScroll = () => {
    const { scrollTop, clientHeight, scrollHeight } = frame.current!;
    following.current = scrollTop + clientHeight >= scrollHeight - 4;
  };
  const [text, tone] = outcome(last);
  const lines = last.logs.filter(({ levelname }) => levelname !== "DEBUG");
  const progress = last.poll?.progress;
  return (
    <>
      <div class="bar">
        <span id="build-note" role="status" class={classes("grow", tone)}>
          {text}
        </span>
        {last.running && progress && <progress aria-label="Nodes built" max={progress.total} value={progress.done} />}
        {last.running && last.token && <button onClick={stopBuild}>Stop</button>}
      </div>
      <div class="scroll" ref={frame} onScroll={onScroll}>
        {troubled.map((result, index) => (
          <FailedNode result={result} startsOpen={index === 0} />
        ))}
        <div id="build-log" role="log" aria-live="off">
          {lines.length > MAX_LOG_LINES && <div class="muted">The last {count(MAX_LOG_LINES, "line")}:</div>}
          {lines.slice(-MAX_LOG_LINES).map(({ levelname, message }) => (
            <div class={TONES[levelname]}>{message}</div>
          ))}
        </div>
      </div>
    </>
  );
}

function outcome({ label, poll, error, running }: Build): [text: string, tone?: string] {
  if (error instanceof Unreachable) return [`No answer came, so building ${label} may not have begun.`, "muted"];
  if (error) return [`Could not build ${label}: ${error.message}`, "bad"];
  if (running || !poll) {
    return [`Building ${label}${poll?.progress ? `: ${poll.progress.done} of ${poll.progress.total}` : "…"}`];
  }
  const { state, results = [], elapsed } = poll;
  const time = duration(elapsed * 1000);
  if (state === "killed") return [`Stopped building ${label} after ${time}`, "warning"];
  if (!results.length) return [`Nothing was built: ${label} matches no node.`, "warning"];
  const having = (status: string) => results.filter((result) => result.status === status).length;
  const nodes = count(results.length, "node");
  if (state !== "success") {
    const skipped = having("skipped") ? `, ${having("skipped")} skipped` : "";
    return [`Building ${label} failed at ${results.filter(failed).length} of ${nodes}${skipped}, in ${time}`, "bad"];
  }
  const built = `Built ${label}: ${nodes} in ${time}`;
  return having("warn") ? [`${built}, with ${count(having("warn"), "warning")}`, "warning"] : [built, "good"];
}
