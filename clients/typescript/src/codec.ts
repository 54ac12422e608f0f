// Values on the wire: SQL as base64 going out, and numbers with every digit in both directions.
import { isInteger, LosslessNumber, parse, stringify } from "lossless-json";
import type { Table } from "./generated/types.js";

const BASE64_PARAMS = ["sql", "macros"];
const FLOAT_TYPE = /^(double( precision)?|float[48]?|real)$/i;

export function encodeSql(params: object): object {
  const encoded = ([name, value]: [string, unknown]) =>
    [name, BASE64_PARAMS.includes(name) && typeof value === "string" ? base64(value) : value] as const;
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(encoded));
}

export const encode = (value: object): string => stringify(value)!;

/**
 * In a table's rows, an integer past 2^53 is a `bigint`, and a fraction is a `LosslessNumber` unless its column holds
 * floats. An answer with no table goes to the built-in parser, which is several times quicker.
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
  if (isTable(value)) return withFloatColumns(value);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, restoreFloats(member)]));
}

function isTable(value: Partial<Table>): value is Table {
  return Array.isArray(value.column_types) && Array.isArray(value.rows);
}

function withFloatColumns(table: Table): Table {
  for (const [index, type] of table.column_types.entries()) {
    if (!FLOAT_TYPE.test(type)) continue;
    for (const row of table.rows) {
      const cell = row[index];
      if (cell instanceof LosslessNumber || typeof cell === "bigint") row[index] = Number(cell.toString());
    }
  }
  return table;
}

function base64(text: string): string {
  return btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
}
