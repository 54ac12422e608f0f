import { count } from "../shared/format";
import { findNode } from "./server/project";
import type { CompileSqlResult } from "./server/types";

type Notes = Pick<CompileSqlResult, "left_out" | "deferred" | "inlined">;

const labels = (ids: string[]) => ids.map((id) => findNode(id)?.label ?? id).join(", ");

/** Says where an answer does not come from the project as it is built: other parents, or writes that were skipped. */
export function CompileNotes({ answer: { left_out = [], deferred = [], inlined = [] } }: { answer: Notes }) {
  const parents = [
    deferred.length > 0 && `From production: ${labels(deferred)}.`,
    inlined.length > 0 && `Read as CTEs: ${labels(inlined)}.`,
  ].filter(Boolean);
  return (
    <>
      {parents.length > 0 && <p class="notice small calm">{parents.join(" ")}</p>}
      {left_out.length > 0 && (
        <details class="notice small">
          <summary>Not run: {count(left_out.length, "statement")} of the template that would write</summary>
          <pre>{left_out.join(";\n")}</pre>
        </details>
      )}
    </>
  );
}
