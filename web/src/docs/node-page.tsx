// The page of one model, source, macro or other node.

import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Code } from "../shared/code";
import { TabList } from "../shared/controls";
import { DepthSelect, Graph } from "../shared/graph";
import { lasting } from "../shared/storage";
import { lineageOf } from "./lineage";
import { Markdown } from "./markdown";
import { address, visit } from "./route";
import { childrenOf, type DocNode, findColumn, nodesById, testsOf } from "./site";
import { Arguments, Columns, plainText, Tests } from "./tables";

const depth = lasting.signal("docs-depth", 2);

export function NodePage({ node, column }: { node: DocNode; column?: string }) {
  const tests = testsOf(node.unique_id);
  const traced = column ? findColumn(node, column)?.name : undefined;
  return (
    <article>
      <h1>
        {node.label} <span class="chip">{node.resource_type.replace("_", " ")}</span>
      </h1>
      <Markdown text={node.description} />
      <Facts node={node} />
      {node.resource_type !== "macro" && <LineageSection node={node} column={traced} />}
      <Section title="Columns" size={node.columns?.length}>
        <Columns node={node} tests={tests} traced={traced} />
      </Section>
      <Section title="Arguments" size={node.arguments?.length}>
        <Arguments node={node} />
      </Section>
      <Section title="Tests" size={tests.length}>
        <Tests tests={tests} />
      </Section>
      {node.code && <CodeSection node={node} />}
      <Links title="Depends on" nodes={(node.parents ?? []).flatMap((id) => nodesById.get(id) ?? [])} />
      <Links title="Used by" nodes={childrenOf(node.unique_id)} />
    </article>
  );
}

function Section({ title, size, children }: { title: string; size?: number; children: ComponentChildren }) {
  if (!size) return null;
  return (
    <section aria-label={title}>
      <h2>
        {title} <small class="muted">{size}</small>
      </h2>
      {children}
    </section>
  );
}

function Facts({ node }: { node: DocNode }) {
  const facts = Object.entries({ relation: node.relation, file: node.file, package: node.package, ...node.facts });
  return (
    <dl>
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div>
            <dt>{name.replaceAll("_", " ")}</dt>
            <dd>
              {typeof value === "string" && /^https?:\/\//.test(value) ? <a href={value}>{value}</a> : plainText(value)}
            </dd>
          </div>
        ))}
    </dl>
  );
}

function LineageSection({ node, column }: { node: DocNode; column?: string }) {
  const section = useRef<HTMLElement>(null);
  const lineage = useMemo(() => lineageOf({ node, column }, depth.value), [node, column, depth.value]);
  useLayoutEffect(() => {
    if (column) section.current!.scrollIntoView({ block: "nearest" });
  }, [column]);
  const unclear = lineage.nodes
    .filter((box) => box.column && box.depth <= 0 && findColumn(nodesById.get(box.unique_id), box.column)?.untraced)
    .map((box) => `${box.name}.${box.column}`);
  return (
    <section aria-label="Lineage" ref={section}>
      <div class="heading">
        <h2 class="fill">Lineage</h2>
        {node.columns && (
          <select
            aria-label="Column to trace"
            value={column ?? ""}
            onChange={(event) => visit(node.unique_id, event.currentTarget.value)}
          >
            <option value="">Whole {node.resource_type}</option>
            {node.columns.map(({ name }) => (
              <option value={name}>Column {name}</option>
            ))}
          </select>
        )}
        <DepthSelect depth={depth} />
      </div>
      <div class="picture">
        <Graph lineage={lineage} open={(box) => visit(box.unique_id, box.column)} />
        {unclear.length > 0 && (
          <p class="caption warning">Part of the SQL of {unclear.join(", ")} could not be followed.</p>
        )}
        {column && !unclear.length && lineage.nodes.length === 1 && (
          <p class="caption muted">No column was found that this one reads, or that reads it.</p>
        )}
      </div>
    </section>
  );
}

function CodeSection({ node: { code, compiled, language } }: { node: DocNode }) {
  const shown = useSignal("Source");
  const choose = (name: string) => {
    shown.value = name;
  };
  const isSource = shown.value === "Source";
  const tabs = ["Source", "Compiled"].map((name) => [name, name] as const);
  return (
    <section aria-label="Code">
      <div class="heading">
        <h2 class="fill">Code</h2>
        {compiled && <TabList class="segments" label="Code" chosen={shown.value} choose={choose} tabs={tabs} />}
      </div>
      <Code
        text={isSource ? code! : compiled!}
        language={language === "python" ? language : isSource ? "jinja" : "sql"}
      />
    </section>
  );
}

const Links = ({ title, nodes }: { title: string; nodes: DocNode[] }) => (
  <Section title={title} size={nodes.length}>
    <ul class="links">
      {nodes.map(({ unique_id, label }) => (
        <li>
          <a href={address(unique_id)}>{label}</a>
        </li>
      ))}
    </ul>
  </Section>
);
