// The project's models, sources, seeds and snapshots, as the `list` method gives them.

import { signal } from "@preact/signals";
import { call } from "./rpc";

const TYPES = ["model", "source", "seed", "snapshot"];
const KEYS = [
  "unique_id",
  "resource_type",
  "package_name",
  "name",
  "source_name",
  "version",
  "language",
  "fqn",
  "original_file_path",
  "config.materialized",
];

/** Tabs store this, so a member that is added must be optional. */
export interface ProjectNode {
  unique_id: string;
  resource_type: string;
  package_name: string;
  name: string;
  source_name?: string;
  version?: string | number | null;
  language?: string;
  fqn: string[];
  original_file_path: string;
  "config.materialized"?: string;
  label: string;
}

/** By type, then by label. */
export const nodes = signal<ProjectNode[]>([]);

export const findNode = (uniqueId?: string | null) => nodes.value.find((node) => node.unique_id === uniqueId);

export async function loadNodes() {
  const params = { select: ["fqn:*", "source:*"], resource_types: TYPES, output_keys: KEYS };
  const { output } = await call<"list", { output: ProjectNode[] }>("list", params);
  const order = (node: ProjectNode) => `${TYPES.indexOf(node.resource_type)}${node.label}`;
  nodes.value = output.map((node) => ({ ...node, label: label(node) })).sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

function label({ source_name, name, version }: ProjectNode): string {
  return [source_name, name, version != null && `v${version}`].filter(Boolean).join(".");
}

/** Whether a tab of this node holds its file's own text, and not a query that reads it. */
export const hasOwnText = (node: ProjectNode) => node.resource_type === "model" && node.language === "sql";

/** A selection of this node, with dbt's `+` before or after. A name by itself would also select a folder of that name. */
export function selector(node: ProjectNode, before = "", after = ""): string {
  // The syntax has no quoting, but `?` matches any character.
  const pattern = (text: string) => text.replace(/[\s,+@:*[\]]/g, "?");
  const file = node.original_file_path.split(/[\\/]/).at(-1)!;
  const parts = [`fqn:${pattern(node.fqn.join("."))}`, `file:${pattern(file)}`];
  return parts.map((part) => before + part + after).join(",");
}

/** What a tab of this node starts with. */
export async function textOf(node: ProjectNode): Promise<string> {
  if (!hasOwnText(node)) return `select *\nfrom {{ ${reference(node)} }}\n`;
  type Listed = { output: { unique_id: string; raw_code: string; line: number }[] };
  const params = { models: selector(node), output_keys: ["unique_id", "raw_code", "line"] };
  const { output } = await call<"list", Listed>("list", params);
  const found = output.find(({ unique_id }) => unique_id === node.unique_id);
  if (!found) throw new Error("It is no longer in the project.");
  // dbt strips the blank lines at the top of a file. With them back, the tab's lines are the file's.
  return `${"\n".repeat(found.line - 1)}${found.raw_code.replace(/\r\n?/g, "\n")}\n`;
}

function reference({ source_name, name, version }: ProjectNode): string {
  const quoted = (text: string | number) => `'${String(text).replace(/['\\]/g, "\\$&")}'`;
  if (source_name) return `source(${quoted(source_name)}, ${quoted(name)})`;
  return `ref(${quoted(name)}${version == null ? "" : `, v=${quoted(version)}`})`;
}

/** A query to try first: the rows of the project's first table, or of its first model. */
export function firstQuery(): string {
  const models = nodes.value.filter((node) => node.resource_type === "model");
  const model = models.find((node) => node["config.materialized"] === "table") ?? models[0];
  return model ? `select *\nfrom {{ ${reference(model)} }}\nlimit 100\n` : "select '{{ target.name }}' as target\n";
}
