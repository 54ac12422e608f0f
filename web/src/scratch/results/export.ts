// Rows as text for a spreadsheet. NULL is an empty field, and empty text is "".

import { count } from "../../shared/format";
import type { Cell, Table } from "./table";

// The command line's CSV has the same rules. Negative numbers and intervals are not formulas.
const FORMULA = /^\s*[=+\-@]/;
const HARMLESS = /^[+-]([0-9.]+(e[+-]?[0-9]+)?|Infinity|P[0-9YMDTHS.]+)?$/i;
const CSV = { separator: ",", newline: "\r\n", needsQuotes: /^$|[",;\t\r\n]/ };
const TSV = { separator: "\t", newline: "\n", needsQuotes: /^"|[\t\r\n]/ };
// Without it, Excel takes UTF-8 for the machine's own encoding.
const BYTE_ORDER_MARK = "\ufeff";

/** The text, and how many values in it were kept from running as formulas. */
function delimited(rows: Cell[][], { separator, newline, needsQuotes }: typeof CSV, verbatim = false) {
  let guarded = 0;
  const field = (cell: Cell) => {
    if (cell === null) return "";
    const guard = !verbatim && FORMULA.test(cell) && !HARMLESS.test(cell);
    if (guard) guarded++;
    const text = guard ? `'${cell}` : cell;
    return needsQuotes.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const text = rows.map((row) => row.map(field).join(separator)).join(newline);
  return { text, guarded };
}

/** Cells for the clipboard. One cell alone is its exact value. */
export const forClipboard = (rows: Cell[][]) =>
  rows.length === 1 && rows[0].length === 1 ? { text: rows[0][0] ?? "", guarded: 0 } : delimited(rows, TSV);

/** Save the table as a file, and return how many values were guarded. */
export function downloadCsv(table: Table, name: string, verbatim = false): number {
  const { text, guarded } = delimited([table.columns.map((column) => column.name), ...table.rows()], CSV, verbatim);
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, text, CSV.newline], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return guarded;
}

export const guardNotice = (guarded: number) =>
  `${count(guarded, "value")} that a spreadsheet would run as a formula got an apostrophe in front.`;
