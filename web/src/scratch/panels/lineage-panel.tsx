// The Lineage panel, which follows the current tab's text.

import { useSignal } from "@preact/signals";
import { TextInput } from "../../shared/controls";
import { classes } from "../../shared/format";
import { DepthSelect, Graph } from "../../shared/graph";
import { lasting } from "../../shared/storage";
import { findNode } from "../server/project";
import { useAnswer } from "../server/use-answer";
import { openNode } from "../tabs/files";
import type { Tab } from "../tabs/tab";

const DELAY_MS = 150;

const depth = lasting.signal("depth", 3);

export function LineagePanel({ tab }: { tab: Tab }) {
  const column = useSignal("");
  const node = tab.node.value;
  const subject =
    node && !tab.edited.value ? { model: node.unique_id } : { model: tab.model.value, sql: tab.text.value };
  const params = { ...subject, column: column.value.trim() || null, depth: depth.value || null };
  const { data, error } = useAnswer("lineage", tab.text.value.trim() ? params : null, DELAY_MS);
  const notes = data && [
    `Lineage of ${[node ? data.nodes[0].name : "this query", data.nodes[0].column].filter(Boolean).join(", column ")}${tab.edited.value ? ", as edited" : ""}.`,
    data.untraced.length > 0 && `The SQL of ${data.untraced.join(", ")} could not be followed.`,
  ];
  const note = error?.message ?? notes?.filter(Boolean).join(" ");
  return (
    <>
      <div class="bar">
        <span id="lineage-note" role="status" class={classes("fill", error && "bad")} title={note}>
          {note}
        </span>
        <TextInput label="Column to trace" value={column} />
        <DepthSelect depth={depth} />
      </div>
      {data ? (
        <div class={classes("pane", error && "stale")}>
          <Graph lineage={data} open={({ unique_id }) => openNode(findNode(unique_id))} />
        </div>
      ) : (
        <p class="empty">Open a model, or use ref() in the query, to see its lineage.</p>
      )}
    </>
  );
}
