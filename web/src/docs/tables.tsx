// A node's columns, arguments and tests.

import { useSignal } from "@preact/signals";
import { Code } from "../shared/code";
import { Headings } from "../shared/controls";
import { classes } from "../shared/format";
import { Markdown } from "./markdown";
import { address } from "./route";
import { type DocNode, type DocTest, findColumn, indexBy } from "./site";

/** A value from a property file, on one line. */
export function plainText(value: unknown): string {
  if (Array.isArray(value)) return value.map(plainText).join(", ");
  if (typeof value !== "object" || value === null) return String(value);
  const members = Object.entries(value).filter(([, member]) => member !== null);
  return members.map(([name, member]) => `${name}: ${plainText(member)}`).join(" · ");
}

export function Columns({ node, tests, traced }: { node: DocNode; tests: DocTest[]; traced?: string }) {
  const testsOn = indexBy(tests, ({ column }) => (column ? [findColumn(node, column)?.name ?? column] : []));
  return (
    <table>
      <Headings names={["Name", "Type", "Description", "Tests"]} />
      <tbody>
        {node.columns?.map(({ name, type, description, tags }) => (
          <tr class={classes(name === traced && "traced")}>
            <td>
              <a href={address(node.unique_id, name)} title="Trace this column">
                <code>{name}</code>
              </a>
            </td>
            <td class="muted type">
              <code>{type}</code>
            </td>
            <td class="wide">
              <Markdown text={description} />
              {tags && <small class="muted">Tags: {tags.join(", ")}</small>}
            </td>
            <td>
              {testsOn(name).map((test) => (
                <span class="chip" title={test.name}>
                  {test.kind}
                </span>
              ))}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export const Arguments = ({ node }: { node: DocNode }) => (
  <table>
    <Headings names={["Name", "Type", "Description"]} />
    <tbody>
      {node.arguments?.map(({ name, type, data_type, description }) => (
        <tr>
          <td>
            <code>{name}</code>
          </td>
          <td class="muted">{type ?? data_type}</td>
          <td class="wide">
            <Markdown text={description} />
          </td>
        </tr>
      ))}
    </tbody>
  </table>
);

export const Tests = ({ tests }: { tests: DocTest[] }) => tests.map((test) => <Test test={test} />);

function Test({ test }: { test: DocTest }) {
  const open = useSignal(false);
  return (
    <details
      onToggle={({ currentTarget }) => {
        open.value = currentTarget.open;
      }}
    >
      <summary>
        <span class="chip">{test.kind}</span> <code>{test.column ?? test.name}</code>{" "}
        <span class="muted">{plainText({ ...test.arguments, severity: test.warns ? "warn" : null })}</span>
      </summary>
      {open.value && (
        <>
          <code class="muted">{test.name}</code>
          <Markdown text={test.description} />
          {test.compiled && <Code text={test.compiled} />}
        </>
      )}
    </details>
  );
}
