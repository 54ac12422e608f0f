// The project's data, which rpc_server/artifacts/docs_site.py puts in the page. It leaves out empty members.

export interface DocColumn {
  name: string;
  type?: string;
  description?: string;
  tags?: string[];
  /** The columns that it is made from. */
  origins?: [uniqueId: string, column: string][];
  /** Whether part of its SQL could not be followed, so that `origins` may lack some. */
  untraced?: boolean;
}

export interface DocNode {
  unique_id: string;
  resource_type: string;
  label: string;
  package: string;
  file: string;
  /** Left out of the list and the search, as by `docs: {show: false}`. It is still in lineage graphs. */
  hidden?: boolean;
  description?: string;
  relation?: string;
  facts?: Record<string, unknown>;
  parents?: string[];
  columns?: DocColumn[];
  arguments?: { name: string; type?: string; data_type?: string; description?: string }[];
  language?: string;
  code?: string;
  compiled?: string;
}

export interface DocTest {
  name: string;
  kind: string;
  tested?: string[];
  column?: string;
  arguments?: Record<string, unknown>;
  warns?: boolean;
  description?: string;
  compiled?: string;
}

interface Site {
  project: string;
  adapter: string;
  generated_at: string;
  overview: string;
  nodes: DocNode[];
  tests: DocTest[];
}

const FIRST_TYPES = ["model", "source", "seed", "snapshot", "exposure"];

export const site: Site = JSON.parse(document.getElementById("site")!.textContent!);

const order = ({ resource_type: type, label }: DocNode) =>
  `${type === "macro" ? 9 : FIRST_TYPES.includes(type) ? FIRST_TYPES.indexOf(type) : 8}${type} ${label}`;

/** The nodes that the list shows: by type, then by label. */
export const listed = site.nodes.filter((node) => !node.hidden).sort((a, b) => (order(a) < order(b) ? -1 : 1));
export const nodesById = new Map(site.nodes.map((node) => [node.unique_id, node]));
export const childrenOf = indexBy(site.nodes, (node) => node.parents);
export const testsOf = indexBy(site.tests, (test) => test.tested);

/** A function from a key to the items that have it. */
export function indexBy<T>(items: T[], keysOf: (item: T) => string[] | undefined): (key: string) => T[] {
  const index = new Map<string, T[]>();
  for (const item of items) {
    for (const key of keysOf(item) ?? []) if (!index.get(key)?.push(item)) index.set(key, [item]);
  }
  return (key) => index.get(key) ?? [];
}

/** The node's column of this name. An exact spelling wins, and otherwise letter case and quotes do not count. */
export function findColumn(node: DocNode | undefined, name: string): DocColumn | undefined {
  const folded = name.replace(/^["`]|["`]$/g, "").toLowerCase();
  const columns = node?.columns ?? [];
  return columns.find((each) => each.name === name) ?? columns.find((each) => each.name.toLowerCase() === folded);
}

export function plural(resourceType: string): string {
  const words = resourceType.replace("_", " ");
  return { analysis: "analyses", "saved query": "saved queries" }[words] ?? `${words}s`;
}
