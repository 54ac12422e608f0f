// F12 and Ctrl+click open the model or source at the cursor.

import { EditorView, keymap } from "@codemirror/view";
import { withControl } from "../../shared/format";
import { findNode } from "../server/project";
import { call } from "../server/rpc";
import { openNode } from "../tabs/files";
import { current } from "../tabs/tabs";
import { inTag, positionOf } from "./positions";

/** The params of `definition` for this place. */
export const cursorAt = ({ state }: Pick<EditorView, "state">, offset: number) => ({
  sql: state.doc.toString(),
  model: current.value.model.value,
  ...positionOf(state.doc, offset),
});

function open(view: EditorView, offset: number): boolean {
  call("definition", cursorAt(view, offset)).then(({ unique_id }) => openNode(findNode(unique_id)), Boolean);
  return true;
}

export const goToDefinition = [
  keymap.of([{ key: "F12", run: (view) => open(view, view.state.selection.main.head) }]),
  EditorView.domEventHandlers({
    mousedown(event, view) {
      const offset = withControl(event) ? view.posAtCoords(event) : null;
      return offset !== null && inTag(view.state, offset) && open(view, offset);
    },
  }),
];
