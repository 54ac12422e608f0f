import { count } from "../shared/format";

/** Says that a template's writes were skipped, since what came after them may depend on them. */
export function LeftOut({ statements }: { statements?: string[] }) {
  if (!statements?.length) return null;
  return (
    <details class="left-out">
      <summary>Not run: {count(statements.length, "statement")} of the template that would write</summary>
      <pre>{statements.join(";\n")}</pre>
    </details>
  );
}
