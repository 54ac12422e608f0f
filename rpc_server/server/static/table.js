// A `run_sql` answer, read without JSON.parse touching its numbers, which would round them.

const ROWS = '"rows":[';
const [QUOTE, BACKSLASH, COMMA, OPEN, CLOSE, OPEN_OBJECT, CLOSE_OBJECT] = [...'"\\,[]{}'].map((c) => c.charCodeAt(0));

/** Parse a response. Its table's `rows` becomes a `Rows`. */
export function parseWithRows(text) {
  // Inside a string the quotes would be escaped, and nothing before the table has members that a caller names.
  const key = text.indexOf(ROWS);
  if (key < 0) return JSON.parse(text);
  const start = key + ROWS.length;
  const rows = new Rows(text, start);
  const response = JSON.parse(text.slice(0, start) + text.slice(rows.end));
  if (response.result) response.result.data.table.rows = rows;
  return response;
}

/** Rows stay in the answer's text, and one is taken apart only when it is asked for. */
class Rows {
  #text;
  #starts = [];
  /** For each column, the length of its longest value as JSON. */
  widths = [];

  constructor(text, start) {
    this.#text = text;
    const measure = (from, to, column) => (this.widths[column] = Math.max(this.widths[column] ?? 0, to - from));
    for (this.end = start; text.charCodeAt(this.end) !== CLOSE; this.end++) {
      if (text.charCodeAt(this.end) !== OPEN) continue;
      this.#starts.push(this.end);
      this.end = eachItem(text, this.end, measure);
    }
  }

  get length() {
    return this.#starts.length;
  }

  /** A row's cells: null, or `text` with a `kind` of "text", "number" or "json". */
  at(index) {
    const cells = [];
    eachItem(this.#text, this.#starts[index], (from, to) => cells.push(cell(this.#text.slice(from, to).trim())));
    return cells;
  }
}

function cell(json) {
  if (json === "null") return null;
  if (json[0] === '"') return { kind: "text", text: JSON.parse(json) };
  return { kind: /^[-\d]/.test(json) ? "number" : "json", text: json };
}

/** Call `visit(from, to, index)` for each item of the list that opens at `start`, and return where it closes. */
function eachItem(text, start, visit) {
  let depth = 0;
  let index = 0;
  let from = start + 1;
  for (let at = from; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++;
    } else if (code === OPEN || code === OPEN_OBJECT) {
      depth++;
    } else if (depth > 0) {
      if (code === CLOSE || code === CLOSE_OBJECT) depth--;
    } else if (code === COMMA || code === CLOSE) {
      if (at > from) visit(from, at, index++);
      if (code === CLOSE) return at;
      from = at + 1;
    }
  }
  throw new SyntaxError("The answer ends in the middle of a row.");
}
