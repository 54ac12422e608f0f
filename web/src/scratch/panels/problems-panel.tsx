// The Problems panel: what `check` finds in the saved files.

import { useRef } from "preact/hooks";
import { classes, count } from "../../shared/format";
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

/** `check` reads the warehouse's catalog, so it waits until the panel is first opened. Until then, `status` has a few. */
export function useProblems(open: boolean) {
  const wanted = useRef(false);
  wanted.current ||= open;
  const { data, error, pending } = useAnswer("check", wanted.current ? {} : null);
  const checked = error ? undefined : data;
  const problems: Problem[] = checked?.diagnostics ?? status.value?.diagnostics ?? [];
  return { problems, checked, error, pending };
}

export function ProblemsPanel({ problems, checked, error, pending }: ReturnType<typeof useProblems>) {
  const partly = checked?.partly_checked.length;
  const sentences = [
    `${problems.length ? count(problems.length, "problem") : "No problems"} found in the saved files.`,
    partly && `${count(partly, "model")} could be checked only in part.`,
    checked?.warehouse_error && `The warehouse did not answer: ${checked.warehouse_error}`,
  ];
  return (
    <>
      <p class={classes("bar", error && "bad")} role="status">
        {error
          ? `Could not check the project: ${error.message}`
          : pending
            ? "Checking…"
            : sentences.filter(Boolean).join(" ")}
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
