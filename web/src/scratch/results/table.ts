// A table from the server, read without JSON.parse touching its numbers, which would round them.

import type { Table as WireTable } from "../server/types";

const ROWS = '"rows":[';
const [QUOTE, BACKSLASH, COMMA, OPEN, CLOSE, OPEN_OBJECT, CLOSE_OBJECT] = [...'"\\,[]{}'].map((c) => c.charCodeAt(0));
const NUMERIC =
  /^(u?(tiny|small|big|huge)?int(eger|\d*)|(big)?(decimal|numeric|num)|number|double|float\d*|real)\b[^[]*$/i;
const TEMPORAL = /^(date|timestamp)[^[]*$/i;
const JSON_TYPE = /^jsonb?$/i;

/** A value as text, or null for NULL. */
export type Cell = string | null;

export interface Column {
  name: string;
  type: string;
  numeric: boolean;
  temporal: boolean;
  /** The length of its longest value as JSON. */
  longest: number;
}

/** Parse a response. Its `table` becomes a `Table`. */
export function parseWithTable(text: string) {
  // Inside a string the quotes would be escaped, and nothing before the table has members that a caller names.
  const key = text.indexOf(ROWS);
  if (key < 0) return JSON.parse(text);
  const start = key + ROWS.length;
  const [starts, longest]: number[][] = [[], []];
  const measure = (from: number, to: number, column: number) => {
    longest[column] = Math.max(longest[column] ?? 0, to - from);
  };
  let end = start;
  for (; text.charCodeAt(end) !== CLOSE; end++) {
    if (text.charCodeAt(end) !== OPEN) continue;
    starts.push(end);
    end = eachItem(text, end, measure);
  }
  const response = JSON.parse(text.slice(0, start) + text.slice(end));
  const data = response.result?.data;
  if (data) data.table = new Table(data.table, text, starts, longest);
  return response;
}

/** Rows stay in the answer's text, and one is taken apart only when it is asked for. */
export class Table {
  columns: Column[];
  length: number;
  truncated: boolean;
  private isJson: boolean[];
  private jsonNulls: Set<string>;

  constructor(
    wire: WireTable,
    private text: string,
    private starts: number[],
    longest: number[],
  ) {
    this.columns = wire.column_names.map((name, index) => {
      const type = wire.column_types[index];
      return { name, type, numeric: NUMERIC.test(type), temporal: TEMPORAL.test(type), longest: longest[index] ?? 0 };
    });
    this.length = starts.length;
    this.truncated = wire.truncated;
    this.isJson = wire.column_types.map((type) => JSON_TYPE.test(type));
    this.jsonNulls = new Set(wire.json_nulls?.map(String));
  }

  row(index: number): Cell[] {
    const cells: Cell[] = [];
    eachItem(this.text, this.starts[index], (from, to, column) => {
      const json = this.text.slice(from, to).trim();
      if (json === "null") cells.push(this.jsonNulls.has(`${index},${column}`) ? json : null);
      else if (json[0] !== '"' || this.isJson[column]) cells.push(json);
      else cells.push(json.includes("\\") ? JSON.parse(json) : json.slice(1, -1));
    });
    return cells;
  }

  /** The rows from `first` to `last`, both included. */
  *rows(first = 0, last = this.length - 1) {
    for (let index = first; index <= last; index++) yield this.row(index);
  }
}

/** Call `visit` for each item of the list that opens at `start`, and return where it closes. */
function eachItem(text: string, start: number, visit: (from: number, to: number, index: number) => void): number {
  let [depth, index, from] = [0, 0, start + 1];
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
