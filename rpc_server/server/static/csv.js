// A table as CSV. NULL is an empty field, and empty text is "".

// rpc_server/console/formats.py has the same three rules. Negative numbers and intervals are not formulas.
const FORMULA = /^\s*[=+\-@]/;
const HARMLESS = /^[+-]([0-9.]+(e[+-]?[0-9]+)?|Infinity|P[0-9YMDTHS.]+)?$/i;
const NEEDS_QUOTES = /[",;\t\r\n]/;
// Without it, Excel takes UTF-8 for the machine's own encoding.
const BYTE_ORDER_MARK = "\ufeff";

export function toCsv({ column_names, rows }) {
  const lines = [column_names.map((text) => field({ text })).join(",")];
  for (let index = 0; index < rows.length; index++) lines.push(rows.at(index).map(field).join(","));
  return new Blob([BYTE_ORDER_MARK, lines.join("\r\n"), "\r\n"], { type: "text/csv" });
}

function field(cell) {
  if (cell === null) return "";
  const text = FORMULA.test(cell.text) && !HARMLESS.test(cell.text) ? `'${cell.text}` : cell.text;
  return text === "" || NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
