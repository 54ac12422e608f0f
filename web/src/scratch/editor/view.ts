// The one editor. Each tab has a state of its own in it, with its own undo history.

import { isolateHistory } from "@codemirror/commands";
import { lintKeymap } from "@codemirror/lint";
import { Annotation, EditorState, type Extension, type StateEffect } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightActiveLineGutter, keymap, placeholder } from "@codemirror/view";
import { effect, signal, untracked } from "@preact/signals";
import { jinjaSql } from "../../shared/language";
import type { Tab } from "../tabs/tab";
import { current, edit } from "../tabs/tabs";
import { basics } from "./basics";
import { completion } from "./completion";
import { editing } from "./editing";
import { offsetOf } from "./positions";

export const view = new EditorView({ extensions: basics });
export const editorState = signal(view.state);
/** A message for the line under the editor. It lasts until the cursor moves. */
export const hint = signal("");

/** Marks a change that came from the tab, and so need not be passed back to it. */
const fromTab = Annotation.define<boolean>();

export function goTo(line: number, column: number) {
  const anchor = offsetOf(view.state.doc, line, column);
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  view.focus();
}

function newState(tab: Tab, extensions: Extension): EditorState {
  const listener = EditorView.updateListener.of(({ state, docChanged, selectionSet, transactions }) => {
    tab.caret = state.selection.main.head;
    if (docChanged || selectionSet) hint.value = "";
    if (docChanged && !transactions.some((each) => each.annotation(fromTab))) edit(tab, state.doc.toString());
    editorState.value = state;
  });
  return EditorState.create({
    doc: tab.text.value,
    selection: { anchor: Math.min(tab.caret, tab.text.value.length) },
    extensions: [
      extensions,
      completion(tab),
      editing,
      basics,
      jinjaSql,
      highlightActiveLine(),
      highlightActiveLineGutter(),
      keymap.of(lintKeymap),
      placeholder("Type Jinja SQL, or open a model on the left"),
      EditorView.contentAttributes.of({ "aria-label": "Jinja SQL" }),
      listener,
    ],
  });
}

/** Keep the editor on the current tab and on that tab's text. */
export function followTabs(extensions: Extension) {
  const parked = new WeakMap<Tab, { state: EditorState; scroll: StateEffect<unknown> }>();
  let shown: Tab | undefined;
  const show = (tab: Tab, text: string) => {
    if (tab !== shown) {
      if (shown) parked.set(shown, { state: view.state, scroll: view.scrollSnapshot() });
      shown = tab;
      view.setState(parked.get(tab)?.state ?? newState(tab, extensions));
      view.dispatch({ effects: parked.get(tab)?.scroll ?? EditorView.scrollIntoView(view.state.selection.main) });
    }
    if (text === view.state.doc.toString()) return;
    view.dispatch({
      changes: { from: 0, to: view.state.doc.length, insert: text },
      selection: { anchor: Math.min(tab.caret, text.length) },
      annotations: [fromTab.of(true), isolateHistory.of("full")],
    });
  };
  effect(() => {
    const [tab, text] = [current.value, current.value.text.value];
    untracked(() => show(tab, text));
  });
}
