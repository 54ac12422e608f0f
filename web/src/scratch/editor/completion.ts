// Completions, which come from the server's `complete`.

import {
  acceptCompletion,
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  closeCompletion,
  insertCompletionText,
  moveCompletionSelection,
  pickedCompletion,
  selectedCompletion,
  selectedCompletionIndex,
  startCompletion,
} from "@codemirror/autocomplete";
import { Prec } from "@codemirror/state";
import { type EditorView, keymap } from "@codemirror/view";
import { call } from "../server/rpc";
import type { CompleteItem } from "../server/types";
import type { Tab } from "../tabs/tab";
import { inTag, offsetOf, positionOf } from "./positions";

// The text before the cursor that opens the list unasked: part of a name, a dot, or a call's opening quote.
const TRIGGER = /[\p{L}_][\p{L}\d_]*\.?$|[(,]\s*['"]$/u;
const REST_OF_WORD = /^[\p{L}\d_]*/u;
const JINJA_WORD = /^(true|false|none|and|or|not|in|is|if|elif|else|for|set|do|call|macro|raw|end[a-z]+)$/i;

interface Option extends Completion {
  /** Whether Enter takes it from the top of the list. Otherwise Enter is more likely meant as a new line. */
  likely: boolean;
}

async function complete(context: CompletionContext, model: string | null): Promise<CompletionResult | null> {
  const { state, pos, explicit } = context;
  if (!explicit && !context.matchBefore(TRIGGER)) return null;
  const controller = new AbortController();
  context.addEventListener("abort", () => controller.abort(), { onDocChange: true });
  const params = { sql: state.doc.toString(), model, ...positionOf(state.doc, pos) };
  const answer = await call("complete", params, { signal: controller.signal }).catch(() => null);
  if (!answer) return null;
  const from = offsetOf(state.doc, params.line, answer.start_column);
  const typed = state.sliceDoc(from, pos).toLowerCase();
  const [jinja, before] = [inTag(state, from), state.sliceDoc(Math.max(from - 1, 0), from)];
  const quoted = /['"]/.test(before);
  const whole = answer.items.some(({ label }) => label.toLowerCase() === typed);
  if (!explicit && (whole || (jinja && !quoted && JINJA_WORD.test(typed)))) return null;
  const likely = ({ label }: CompleteItem) =>
    explicit || (jinja && quoted) || ((jinja || before === ".") && label.toLowerCase().startsWith(typed));
  return { from, filter: false, options: answer.items.map((item) => option(item, likely(item))) };
}

function option({ label, kind, detail, insert }: CompleteItem, likely: boolean): Option {
  // In the middle of a word, the choice replaces all of the word.
  const apply = (view: EditorView, picked: Completion, from: number, to: number) => {
    const rest = view.state.sliceDoc(to, view.state.doc.lineAt(to).to).match(REST_OF_WORD)![0];
    const change = insertCompletionText(view.state, insert ?? label, from, to + rest.length);
    view.dispatch({ ...change, annotations: pickedCompletion.of(picked) });
  };
  return { label, detail: detail && detail !== kind ? `${kind} · ${detail}` : kind, apply, likely };
}

function acceptIfMeant(view: EditorView): boolean {
  const chosen = selectedCompletion(view.state) as Option | null;
  return Boolean(chosen?.likely || selectedCompletionIndex(view.state)) && acceptCompletion(view);
}

export const completion = (tab: Tab) => [
  autocompletion({
    override: [(context) => complete(context, tab.model.value)],
    defaultKeymap: false,
    icons: false,
    activateOnTypingDelay: 40,
    interactionDelay: 0,
  }),
  Prec.highest(
    keymap.of([
      { key: "Ctrl-Space", run: startCompletion },
      { key: "Escape", run: closeCompletion },
      { key: "ArrowDown", run: moveCompletionSelection(true) },
      { key: "ArrowUp", run: moveCompletionSelection(false) },
      { key: "PageDown", run: moveCompletionSelection(true, "page") },
      { key: "PageUp", run: moveCompletionSelection(false, "page") },
      { key: "Tab", run: acceptCompletion },
      { key: "Enter", run: acceptIfMeant },
    ]),
  ),
];
