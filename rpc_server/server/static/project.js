// The project's models, sources, seeds and snapshots, as the `list` method gives them.

import { call } from "./rpc.js";

export const TYPES = ["model", "source", "seed", "snapshot"];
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

export async function listNodes() {
  const { output } = await call("list", { select: ["fqn:*", "source:*"], resource_types: TYPES, output_keys: KEYS });
  return output.map((node) => ({ ...node, label: label(node) }));
}

function label({ source_name, name, version }) {
  return [source_name, name, version != null && `v${version}`].filter(Boolean).join(".");
}

/** Whether a tab of this node holds its file's own text, and not a query that reads it. */
export const hasOwnText = (node) => node.resource_type === "model" && node.language === "sql";

/** A selection of this node alone. A name by itself would also select a folder of that name. */
export function selector(node, prefix = "") {
  // The syntax has no quoting, but `?` matches any character.
  const pattern = (text) => text.replace(/[\s,+@:*[\]]/g, "?");
  const file = node.original_file_path.split(/[\\/]/).at(-1);
  return [`fqn:${pattern(node.fqn.join("."))}`, `file:${pattern(file)}`].map((part) => prefix + part).join(",");
}

export async function textOf(node) {
  if (!hasOwnText(node)) return `select *\nfrom {{ ${reference(node)} }}\n`;
  const { output } = await call("list", { models: selector(node), output_keys: ["unique_id", "raw_code"] });
  const found = output.find(({ unique_id }) => unique_id === node.unique_id);
  if (!found) throw new Error(`${node.label} is no longer in the project.`);
  return `${found.raw_code}\n`;
}

function reference({ source_name, name, version }) {
  const quoted = (text) => `'${String(text).replace(/['\\]/g, "\\$&")}'`;
  if (source_name) return `source(${quoted(source_name)}, ${quoted(name)})`;
  return `ref(${quoted(name)}${version == null ? "" : `, v=${quoted(version)}`})`;
}

/** A query to try first: the rows of the project's first table, or of its first model. */
export function firstQuery(nodes) {
  const models = nodes.filter((node) => node.resource_type === "model");
  const model = models.find((node) => node["config.materialized"] === "table") ?? models[0];
  return model ? `select *\nfrom {{ ${reference(model)} }}\nlimit 100\n` : "select '{{ target.name }}' as target\n";
}
