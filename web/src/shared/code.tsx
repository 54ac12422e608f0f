import { highlightCode } from "@lezer/highlight";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { CopyButton } from "./controls";
import { highlighter, jinjaSql, plainSql } from "./language";

// Longer text is shown without colours, which would take too many elements.
const MAX_COLOURED_CHARACTERS = 100_000;

/** A block of code that is only read. */
export function Code({ text, language = "sql" }: { text: string; language?: string }) {
  const tokens = useMemo(() => coloured(text, language), [text, language]);
  return (
    <div class="code">
      <pre tabIndex={0}>{tokens}</pre>
      <CopyButton text={text} />
    </div>
  );
}

function coloured(text: string, language: string): ComponentChild[] {
  const grammar = { sql: plainSql, jinja: jinjaSql }[language];
  if (!grammar || text.length > MAX_COLOURED_CHARACTERS) return [text];
  const tokens: ComponentChild[] = [];
  const put = (token: string, kind: string) => tokens.push(kind ? <span class={kind}>{token}</span> : token);
  highlightCode(text, grammar.parser.parse(text), highlighter, put, () => tokens.push("\n"));
  return tokens;
}
