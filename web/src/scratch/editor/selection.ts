// Running a selection. It gets the Jinja definitions that it uses from the rest of the text, and nothing else of it:
// no SQL, and no tag that is there only for its effect, such as a `run_query` that writes.

const STRING = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/.source;
const TAG = new RegExp(
  [
    /\{#.*?#\}/.source,
    /\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}/.source,
    `\\{\\{(?:${STRING}|[^'"])*?\\}\\}`,
    `\\{%(?:${STRING}|[^'"])*?%\\}`,
  ].join("|"),
  "gs",
);
const WORD = /[\p{L}_][\p{L}\d_]*/gu;
const ASSIGNS = /^\{%[-+]?\s*(?:set\s+([^=|%]+)|macro\s+(\w+)|call\s+statement\(\s*(?:name\s*=\s*)?['"](\w+))/;
const MUTATES =
  /(\w+)(?:\.\w+|\[[^\]]*\])*\.(?:append|extend|insert|update|setdefault|add|pop|remove|clear|sort|reverse)\(/;
// What a block of these kinds holds is a value or a body, and not output.
const CAPTURING = ["set", "macro", "call"];
const BLOCKS = [...CAPTURING, "if", "for", "with", "filter"];

/** A tag, or a block from its opening tag to its closing one. */
interface Statement {
  tag: string;
  keyword: string;
  from: number;
  to: number;
  /** A block's statements, its `else` and its closing tag among them. */
  body?: Statement[];
}

/** The selection, on its own lines and columns, after the definitions that it needs. */
export function selectionWithContext(text: string, from: number, to: number): string {
  const statements = parse(text);
  const needed = new Set(wordsIn(text.slice(from, to)));
  const visible = visibleFrom(statements, from, to);
  const kept = new Set<Statement>();
  const keep = (statement: Statement, source: string) => {
    kept.add(statement);
    for (const word of wordsIn(source)) needed.add(word);
  };
  const needs = (names: string[]) => names.some((name) => needed.has(name));
  const encloses = (statement: Statement) => statement.from < from && from < statement.to;
  /** Keep what defines a needed name, with the blocks around it. */
  const visit = (statement: Statement, inKeptLoop = false): boolean => {
    const inLoop = inKeptLoop || (statement.keyword === "for" && kept.has(statement));
    const whole = !statement.body || CAPTURING.includes(statement.keyword);
    if (encloses(statement)) {
      if (needs(definedBy(statement.tag.replace(/for\s(.*?)\sin\s.*/s, "set $1")))) keep(statement, statement.tag);
    } else if (whole) {
      const steersLoop = inLoop && /^(break|continue)$/.test(statement.keyword);
      if (steersLoop || needs(definedBy(statement.tag))) keep(statement, text.slice(statement.from, statement.to));
    } else if (statement.body!.filter((inner) => visit(inner, inLoop)).length) {
      for (const part of [statement, ...statement.body!.filter(isDivider)]) keep(part, part.tag);
    }
    return kept.has(statement);
  };
  // What a definition uses is needed too, so this goes on until nothing is added.
  for (let size = -1; size !== needed.size + kept.size; ) {
    size = needed.size + kept.size;
    for (const statement of visible) visit(statement);
  }

  let [before, after, at] = ["", "", 0];
  const write = (statement: Statement) => {
    if (!kept.has(statement)) return;
    const opens = statement.body && (encloses(statement) || !CAPTURING.includes(statement.keyword));
    const source = opens ? statement.tag : text.slice(statement.from, statement.to);
    if (statement.from >= to) {
      after += source;
      return;
    }
    // A `{{ names.append(...) }}` is kept for what it does, and not for what it prints.
    before += blank(text.slice(at, statement.from)) + source.replace(/^\{\{[-+]?(.*?)-?\}\}$/s, "{% do $1 %}");
    at = statement.from + source.length;
    if (encloses(statement)) {
      before += "{% if loop.first %}";
      after = `{% endif %}{% endfor %}${after}`;
    } else if (opens) {
      statement.body!.forEach(write);
    }
  };
  visible.forEach(write);
  return before + blank(text.slice(at, from)) + text.slice(from, to) + after;
}

/** The statements whose definitions hold at the selection: those before it, the loops around it, and every macro. */
function visibleFrom(statements: Statement[], from: number, to: number): Statement[] {
  return statements.flatMap((statement) => {
    if (statement.to <= from) return isDivider(statement) ? [] : [statement];
    if (statement.from >= to) return statement.keyword === "macro" ? [statement] : [];
    if (statement.from >= from || !statement.body) return [];
    const branch = statement.body.findLastIndex((each) => isDivider(each) && each.to <= from) + 1;
    return [
      ...(statement.keyword === "for" ? [statement] : []),
      ...visibleFrom(statement.body.slice(branch), from, to),
    ];
  });
}

function parse(text: string): Statement[] {
  const top: Statement[] = [];
  const open: Statement[] = [];
  for (const { 0: tag, index } of text.matchAll(TAG)) {
    const keyword = tag.match(/^\{%[-+]?\s*(\w+)/)?.[1] ?? "";
    if (tag.startsWith("{#") || keyword === "raw") continue;
    const statement: Statement = { tag, keyword, from: index, to: index + tag.length };
    (open.at(-1)?.body ?? top).push(statement);
    if (keyword === `end${open.at(-1)?.keyword}`) {
      open.pop()!.to = statement.to;
    } else if (BLOCKS.includes(keyword) && !/^\{%[-+]?\s*set\s[^=|]*=/.test(tag)) {
      open.push(Object.assign(statement, { body: [], to: text.length }));
    }
  }
  return top;
}

const isDivider = ({ keyword }: Statement) => /^(else|elif|end\w+)$/.test(keyword);

function definedBy(tag: string): string[] {
  // Of `ns.total`, it is `ns` that changes. `_` is where a result that nobody reads is put.
  const targets = tag.match(ASSIGNS)?.slice(1).join("").replace(/\.\w+/g, "").match(WORD) ?? [];
  return [...targets, ...(tag.match(MUTATES)?.slice(1) ?? [])].filter((name) => name !== "_");
}

const wordsIn = (source: string) => (source.match(TAG) ?? []).flatMap((tag) => tag.match(WORD) ?? []);

const blank = (text: string) => text.replace(/[^\n]/gu, " ");
