// What the editor and the compiled pane have in common.

import { defaultKeymap } from "@codemirror/commands";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { drawSelection, EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { highlighter } from "../../shared/language";
import "./editor.css";

export const basics = [
  // CodeMirror adds a style element, which the page's policy admits by the nonce that the server put here.
  EditorView.cspNonce.of(document.querySelector<HTMLElement>("link[nonce]")?.nonce ?? ""),
  lineNumbers(),
  highlightSpecialChars(),
  drawSelection(),
  bracketMatching(),
  highlightSelectionMatches(),
  syntaxHighlighting(highlighter),
  search({ top: true }),
  keymap.of([...searchKeymap, ...defaultKeymap]),
];
