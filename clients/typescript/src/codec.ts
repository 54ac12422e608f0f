// Values on the wire: SQL as base64 going out, and numbers with every digit in both directions.
import { isInteger, LosslessNumber, parse, stringify } from "lossless-json";
import type { Table } from "./generated/types.js";

const BASE64_PARAMS = ["sql", "macros"];
const FLOAT_TYPE = /^(double( precision)?|float[48]?|real)$/i;
const DECIMAL_TYPE = /^(decimal|(big)?numeric|number)$/i;
const INTEGER_TYPE = /^(u?(big|huge)?int(eger|\d+)?|long|bignum)$/i;

export function encodeSql(params: object): object {
  const encoded = ([name, value]: [string, unknown]) =>
    [name, BASE64_PARAMS.includes(name) && typeof value === "string" ? base64(value) : value] as const;
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(encoded));
}

export const encode = (value: object): string => stringify(value)!;

/**
 * In a table's rows, a column's numbers share one type: `LosslessNumber` for decimals, `bigint` for integers of which
 * any is past 2^53, and otherwise `number`. An answer with no table goes to the built-in parser, which is quicker.
 */
export function decode(text: string): unknown {
  return text.includes('"column_names"') ? restoreFloats(parse(text, null, exactly)) : JSON.parse(text);
}

function exactly(digits: string): number | bigint | LosslessNumber {
  if (!isInteger(digits)) return new LosslessNumber(digits);
  const number = Number(digits);
  return Number.isSafeInteger(number) ? number : BigInt(digits);
}

function restoreFloats(value: unknown): unknown {
  if (value instanceof LosslessNumber) return Number(value.value);
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(restoreFloats);
  if (isTable(value)) return withColumnTypes(value);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, restoreFloats(member)]));
}

function isTable(value: Partial<Table>): value is Table {
  return Array.isArray(value.column_types) && Array.isArray(value.rows);
}

function withColumnTypes(table: Table): Table {
  for (const [index, type] of table.column_types.entries()) {
    const convert = converter(type.replace(/\(.*\)|\[\d*\]/g, ""), table.rows.map((row) => row[index]));
    if (!convert) continue;
    const each = (cell: any): any => (Array.isArray(cell) ? cell.map(each) : cell === null ? null : convert(cell));
    for (const row of table.rows) row[index] = each(row[index]);
  }
  return table;
}

/** Returns what gives all the numbers of a column one type, if they need that. */
function converter(type: string, cells: unknown[]): ((cell: any) => unknown) | undefined {
  if (FLOAT_TYPE.test(type)) return (cell) => Number(cell.toString());
  // No LosslessNumber holds the NaN or the infinity of PostgreSQL's numeric, so those stay text.
  if (DECIMAL_TYPE.test(type)) return (cell) => (typeof cell === "string" ? cell : new LosslessNumber(cell.toString()));
  const hasBigint = (cell: unknown): boolean => (Array.isArray(cell) ? cell.some(hasBigint) : typeof cell === "bigint");
  return INTEGER_TYPE.test(type) && hasBigint(cells) ? BigInt : undefined;
}

function base64(text: string): string {
  return btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
}
