// The server counts lines and code points from 1. A text area counts UTF-16 units from 0.

export function positionOf(text, offset) {
  const lines = text.slice(0, offset).split("\n");
  return { line: lines.length, column: [...lines.at(-1)].length + 1 };
}

export function offsetOf(text, line, column = 1) {
  const lines = text.split("\n", line);
  const before = [...lines.pop()].slice(0, column - 1).join("");
  return lines.reduce((offset, each) => offset + each.length + 1, before.length);
}
