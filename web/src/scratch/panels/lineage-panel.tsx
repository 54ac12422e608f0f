// The Lineage panel, which follows the current tab's text.

import { useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { TextInput } from "../../shared/controls";
import { classes } from "../../shared/format";
import { DepthSelect, Graph } from "../../shared/graph";
import { lasting } from "../../shared/storage";
import { findNode } from "../server/project";
import type { LineageResult } from "../server/types";
import { useAnswer } from "../server/use-answer";
import { openNode } from "../tabs/files";
import type { Tab } from "../tabs/tab";

const DELAY_MS = 150;

const depth = lasting.signal("depth", 3);

export function LineagePanel({ tab }: { tab: Tab }) {
  const column = useSignal("");
  const saved = !tab.edited.value && tab.node.value;
  const subject = saved ? { model: saved.unique_id } : { model: tab.model.value, sql: tab.text.value };
  const params = { ...subject, column: column.value.trim() || null, depth: depth.value || null };
  const { data, error } = useAnswer("lineage", tab.text.value.trim() ? params : null, DELAY_MS);
  const name = saved ? saved.label : tab.model.value ? `${tab.node.value!.label}, as edited` : "this query";
  const lineage = useMemo(() => data && marked(data, saved || tab.model.value ? null : tab.title.value), [data]);
  const note = error?.message ?? (data && describe(data, name));
  return (
    <>
      <div class="bar">
        <span id="lineage-note" role="status" class={classes("fill", error && "bad")} title={note}>
          {note}
        </span>
        <TextInput label="Column to trace" value={column} />
        <DepthSelect depth={depth} />
      </div>
      {lineage ? (
        <div class={classes("pane", error && "stale")}>
          <Graph lineage={lineage} open={({ unique_id }) => openNode(findNode(unique_id))} />
        </div>
      ) : (
        <p class="empty">Open a model, or use ref() in the query, to see its lineage.</p>
      )}
    </>
  );
}

/** The graph with its cuts marked. A query that is no model goes by its tab's title. */
function marked({ nodes, edges }: LineageResult, queryTitle: string | null) {
  const boxes = nodes.map((node) => ({ ...node, cut_off: node.hidden_parents + node.hidden_children > 0 }));
  if (queryTitle) Object.assign(boxes[0], { name: queryTitle, resource_type: "query" });
  return { nodes: boxes, edges };
}

function describe({ nodes: [{ column }], untraced, truncated }: LineageResult, name: string): string {
  const unclear = untraced.map((id) => findNode(id)?.label ?? "this query").join(", ");
  const sentences = [
    `Lineage of ${column ? `${column} in ` : ""}${name}.`,
    unclear && `Part of the SQL of ${unclear} could not be followed.`,
    truncated && "Tracing stopped at its limit.",
  ];
  return sentences.filter(Boolean).join(" ");
}
