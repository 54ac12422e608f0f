// Everyday editing: undo, indenting and comments.

import { history, historyKeymap, indentLess, indentMore, insertNewlineKeepIndent } from "@codemirror/commands";
import { indentUnit } from "@codemirror/language";
import { countColumn, EditorState, Prec, type Transaction } from "@codemirror/state";
import { EditorView, keymap, rectangularSelection } from "@codemirror/view";

const INDENT = 4;

/** Tab indents the selected lines. With nothing selected, it types spaces up to the next stop. */
function tab(view: EditorView): boolean {
  const { doc, selection } = view.state;
  if (selection.ranges.some((range) => !range.empty)) return indentMore(view);
  const line = doc.lineAt(selection.main.head);
  const column = countColumn(line.text, INDENT, selection.main.head - line.from);
  view.dispatch(view.state.replaceSelection(" ".repeat(INDENT - (column % INDENT))), { userEvent: "input" });
  return true;
}

/** Whether this types the first space after a word. Undo stops there, so that it takes back a word at a time. */
function endsWord({ changes, startState }: Transaction): boolean {
  let found = false;
  changes.iterChanges((from, _to, _newFrom, _newTo, inserted) => {
    found ||= /^\S\s/.test(startState.sliceDoc(Math.max(from - 1, 0), from) + inserted.sliceString(0, 1));
  });
  return found;
}

/** Left to Chrome, typing over coloured text makes a `style` attribute, which the page's policy refuses aloud. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

const commentTokens = { line: "--", block: { open: "{#", close: "#}" } };

export const editing = [
  history({ joinToEvent: (transaction, adjacent) => adjacent && !endsWord(transaction) }),
  indentUnit.of(" ".repeat(INDENT)),
  EditorState.allowMultipleSelections.of(true),
  rectangularSelection(),
  EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
  Prec.high(EditorState.languageData.of(() => [{ commentTokens }])),
  keymap.of([
    { key: "Tab", run: tab, shift: indentLess },
    { key: "Enter", run: insertNewlineKeepIndent, shift: insertNewlineKeepIndent },
    ...historyKeymap,
  ]),
];
