// The editor's pane: the text, marks under its mistakes, and a line about whatever is at the cursor.

import { type Diagnostic, forEachDiagnostic, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { useLayoutEffect, useRef } from "preact/hooks";
import { classes } from "../../shared/format";
import type { CheckSqlDiagnostic } from "../server/types";
import { useAnswer } from "../server/use-answer";
import { current } from "../tabs/tabs";
import { cursorAt } from "./definition";
import { inTag, offsetOf, positionOf } from "./positions";
import { editorState, hint, view } from "./view";

const CHECK_DELAY_MS = 400;
const DEFINITION_DELAY_MS = 150;

export function Editor() {
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    host.current!.append(view.dom);
    view.focus();
  }, []);
  const tab = current.value;
  const params = { sql: tab.text.value, model: tab.model.value };
  const { data, error, pending } = useAnswer("check_sql", params, CHECK_DELAY_MS);
  useLayoutEffect(() => {
    if (pending) return;
    const marks = error ? [] : (data?.diagnostics ?? []).map((each) => mark(view.state.doc, each));
    view.dispatch(setDiagnostics(view.state, marks));
  }, [data, error, pending, tab]);
  return (
    <div class="pane">
      <div id="editor" class="host" ref={host} />
      <Caption />
    </div>
  );
}

function mark(doc: Text, { message, severity, line, column, end_line, end_column }: CheckSqlDiagnostic): Diagnostic {
  return { message, severity, from: offsetOf(doc, line, column), to: offsetOf(doc, end_line, end_column) };
}

function Caption() {
  const state = editorState.value;
  const { head } = state.selection.main;
  const params = inTag(state, head) ? cursorAt({ state }, head) : null;
  const { data } = useAnswer("definition", params, DEFINITION_DELAY_MS);
  const defined = data && [data.detail, data.file && `${data.file}:${data.line}`, data.description].filter(Boolean);
  const marks: Diagnostic[] = [];
  forEachDiagnostic(state, (diagnostic, from, to) => marks.push({ ...diagnostic, from, to }));
  const here = marks.find(({ from, to }) => from <= head && head <= to);
  const shown = here ?? (defined?.length ? undefined : marks[0]);
  const mistake = shown && `Line ${state.doc.lineAt(shown.from).number}: ${shown.message.split("\n")[0]}`;
  const text =
    hint.value || mistake || defined?.join(" · ") || "Ctrl+Space completes. F12 opens the model at the cursor.";
  const tone = hint.value || shown?.severity === "error" ? "bad" : shown ? "warning" : "muted";
  const { line, column } = positionOf(state.doc, head);
  return (
    <p class="caption">
      <span id="hint" role="status" class={classes("fill", tone)} title={text}>
        {text}
      </span>
      {marks.length > 1 && (
        <button class="quiet" title="F8" onClick={() => nextDiagnostic(view) && view.focus()}>
          Next of {marks.length}
        </button>
      )}
      <span class="muted">
        {line}:{column}
      </span>
    </p>
  );
}
