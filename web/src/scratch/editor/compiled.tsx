// The compiled SQL, which follows the typing.

import { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { CopyButton } from "../../shared/controls";
import { classes, duration } from "../../shared/format";
import { plainSql } from "../../shared/language";
import { CompileNotes } from "../compile-notes";
import { previewParams } from "../preview";
import { stepTime } from "../results/runs";
import { offline } from "../server/rpc";
import { useAnswer } from "../server/use-answer";
import type { Tab } from "../tabs/tab";
import { basics } from "./basics";

const DELAY_MS = 80;
const TIMEOUT_SECONDS = 30;

export function useCompiled(tab: Tab) {
  const params = { sql: tab.text.value, model: tab.model.value, ...previewParams.value };
  const answer = useAnswer("compile_sql", { ...params, wait: true, timeout_seconds: TIMEOUT_SECONDS }, DELAY_MS);
  // Until this tab's first answer comes, the last one is another tab's.
  const inherited = useMemo(() => answer.data?.raw_sql !== params.sql && answer.data, [tab]);
  return answer.data === inherited ? { ...answer, data: undefined } : answer;
}

export function Compiled({ compiled: { data, error, pending } }: { compiled: ReturnType<typeof useCompiled> }) {
  const host = useRef<HTMLDivElement>(null);
  const view = useMemo(() => {
    const label = EditorView.contentAttributes.of({ "aria-label": "Compiled SQL" });
    return new EditorView({ extensions: [basics, plainSql, EditorState.readOnly.of(true), label] });
  }, []);
  useLayoutEffect(() => {
    host.current!.append(view.dom);
    return () => view.destroy();
  }, []);
  const sql = data?.compiled_sql ?? "";
  useLayoutEffect(() => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: sql } }), [sql]);
  const stale = Boolean(error) || (pending && offline.value);
  return (
    <div id="compiled" class="pane">
      {error && <pre class="error-text">Not compiled: {error.message}</pre>}
      {data && !error && <CompileNotes answer={data} />}
      <div class={classes("host", stale && "stale", pending && "pending")} ref={host} />
      <p class="caption muted">
        <span class="fill">
          {stale
            ? sql && "The last SQL that compiled"
            : `Compiled SQL${data ? ` · ${duration(stepTime(data.timing[0]))}` : ""}`}
        </span>
        {!stale && <CopyButton text={sql} />}
      </p>
    </div>
  );
}
