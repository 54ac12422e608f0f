// The Problems panel: what `check` finds in the saved files.

import { count } from "../../shared/format";
import { findNode, hasOwnText, nodes } from "../server/project";
import { status } from "../server/status";
import { useAnswer } from "../server/use-answer";
import { openNode } from "../tabs/files";

interface Problem {
  message: string;
  file: string | null;
  line: number | null;
  column?: number | null;
  severity?: string;
  unique_id?: string | null;
}

/** `check` reads the warehouse's catalog, so it runs only while the panel is open. Until then, `status` has a few. */
export function useProblems(open: boolean) {
  const { data, error, pending } = useAnswer("check", open ? { wait: true } : null);
  const problems: Problem[] = (!error && data?.diagnostics) || (status.value?.diagnostics ?? []);
  return { problems, error, pending };
}

export function ProblemsPanel({ problems, error, pending }: ReturnType<typeof useProblems>) {
  const found = problems.length
    ? `${count(problems.length, "problem")} in the saved files`
    : "The saved files have no problems.";
  return (
    <>
      <p class="bar" role="status">
        {error ? <span class="bad">Could not check the project: {error.message}</span> : pending ? "Checking…" : found}
      </p>
      <div id="problems" class="scroll">
        {problems.map((problem) => (
          <Entry {...problem} />
        ))}
      </div>
    </>
  );
}

function Entry({ message, file, line, column, severity = "error", unique_id }: Problem) {
  const node = findNode(unique_id) ?? nodes.value.find((each) => hasOwnText(each) && each.original_file_path === file);
  // A problem of a model may lie in a property file or a macro, whose lines are not the model's.
  const inTab = node && hasOwnText(node) && node.original_file_path === file;
  return (
    <button disabled={!node} onClick={() => openNode(node, inTab ? line : null, column)}>
      <code class={severity === "error" ? "bad" : "warning"}>{[file, line, column].filter(Boolean).join(":")}</code>
      <span>{message}</span>
    </button>
  );
}
