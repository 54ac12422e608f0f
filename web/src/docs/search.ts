// Finds nodes by their names, and then by their columns, tags, descriptions, paths and SQL.

import type { Listed } from "../shared/node-list";
import { type DocNode, listed, plural } from "./site";

export interface Found extends Listed {
  column?: string;
}

const lower = (...texts: unknown[]) => texts.filter(Boolean).join(" ").toLowerCase();

function textsOf(node: DocNode) {
  const columns = (node.columns ?? []).map(({ name, description }) => ({
    name,
    folded: name.toLowerCase(),
    description: lower(description),
  }));
  const others = {
    tag: lower(node.facts?.tags),
    description: lower(node.description),
    path: lower(node.package, node.file, node.relation),
    code: lower(node.code),
  };
  return { node, label: node.label.toLowerCase(), columns, others: Object.entries(others) };
}

// Made at the first search, so that opening the page does not wait for it.
let index: ReturnType<typeof textsOf>[] | undefined;

const entry = ({ unique_id, label, resource_type, facts }: DocNode): Found => ({
  unique_id,
  label,
  group: plural(resource_type),
  note: resource_type === "model" ? String(facts?.materialized ?? "") : "",
});

export function search(words: string[]): Found[] {
  if (!words.length) return listed.map(entry);
  index ??= listed.map(textsOf);
  const [named, withColumn, mentioning]: Found[][] = [[], [], []];
  for (const { node, label, columns, others } of index) {
    const rest = words.filter((word) => !label.includes(word));
    const has = (text: string) => rest.every((word) => text.includes(word));
    if (!rest.length) {
      named.push(entry(node));
      continue;
    }
    const column =
      columns.find(({ folded }) => folded === rest[0] && has(folded)) ??
      columns.find(({ folded }) => has(folded)) ??
      columns.find(({ description }) => has(description));
    const place = !column && others.find(([, text]) => has(text))?.[0];
    if (column) withColumn.push({ ...entry(node), group: "in a column", note: column.name, column: column.name });
    else if (place) mentioning.push({ ...entry(node), group: "elsewhere", note: place });
  }
  return [...named, ...withColumn, ...mentioning];
}
