// The server counts lines and code points from 1. The editor counts UTF-16 units from 0.

import type { EditorState, Text } from "@codemirror/state";
import { clamp } from "../../shared/format";

export function offsetOf(doc: Text, line: number, column: number): number {
  const { from, text } = doc.line(clamp(line, 1, doc.lines));
  return from + [...text].slice(0, Math.max(column - 1, 0)).join("").length;
}

export function positionOf(doc: Text, offset: number) {
  const { number, from } = doc.lineAt(offset);
  return { line: number, column: [...doc.sliceString(from, offset)].length + 1 };
}

/** Whether a Jinja tag is open at this offset. */
export const inTag = ({ doc }: EditorState, offset: number) =>
  /\{[{%](?![\s\S]*[%}]\})/.test(doc.sliceString(Math.max(offset - 1000, 0), offset));
