// Just enough reading of Jinja SQL to colour it and to list its CTEs and refs. The server does the real parsing.

const KEYWORDS = new Set(
  `all alter and anti any as asc asof begin between by case cast commit create cross cube current delete desc describe
  distinct drop else end except exclude exists explain false filter first following for from full group grouping having
  ilike in inner insert intersect interval into is join last lateral left like limit materialized merge natural not null
  nulls offset on or order outer over partition pivot preceding qualify recursive replace returning right rollback rollup
  row rows select semi set table then true unbounded union unpivot update using values view when where window with within`.split(
    /\s+/,
  ),
);
// Jinja is rendered first, so its tags count even inside SQL's strings and comments.
const TAG = /\{\{[^]*?(?:\}\}|$)|\{%[^]*?(?:%\}|$)|\{#[^]*?(?:#\}|$)/g;
const IN_SQL =
  /(--.*|\/\*[^]*?(?:\*\/|$))|('[^']*'?)|(\d[\d_]*(?:\.\d+)?(?:e[+-]?\d+)?)|[\p{L}_][\p{L}\d_$]*|"[^"\n]*"/giu;
const IN_TAG = /'[^'\n]*'|"[^"\n]*"/g;
const CTE =
  /(?:\bwith(?:\s+recursive)?|,)\s*([\p{L}_][\p{L}\d_]*|"[^"\n]+")\s*(?:\([^()]*\)\s*)?\bas\s*(?:(?:not\s+)?materialized\s*)?\(/giu;

export const KINDS = ["", "keyword", "string", "number", "comment", "jinja"];
const [, KEYWORD, STRING, NUMBER, COMMENT, JINJA] = KINDS.keys();

/** For each UTF-16 unit of the text, an index into KINDS. */
export function classify(text) {
  const kinds = new Uint8Array(text.length);
  const paint = (kind, match, offset = 0) =>
    kinds.fill(kind, offset + match.index, offset + match.index + match[0].length);
  for (const match of withoutTags(text).matchAll(IN_SQL)) {
    const [word, comment, string, number] = match;
    paint(
      comment ? COMMENT : string ? STRING : number ? NUMBER : KEYWORDS.has(word.toLowerCase()) ? KEYWORD : 0,
      match,
    );
  }
  for (const tag of text.matchAll(TAG)) {
    const isComment = tag[0].startsWith("{#");
    paint(isComment ? COMMENT : JINJA, tag);
    if (!isComment) for (const string of tag[0].matchAll(IN_TAG)) paint(STRING, string, tag.index);
  }
  return kinds;
}

export function cteNames(text) {
  const code = withoutTags(text).replace(IN_SQL, (word, comment, string) => (comment || string ? " " : word));
  return [...new Set(Array.from(code.matchAll(CTE), (match) => match[1]))];
}

/** The name in the first `ref`, or `source.table` of the first `source`. */
export function firstReference(text) {
  const [, kind, first, second] = text.match(/\b(ref|source)\(\s*['"]([^'"]+)['"]\s*(?:,\s*['"]([^'"]+)['"])?/) ?? [];
  return kind === "source" ? `${first}.${second}` : (second ?? first);
}

function withoutTags(text) {
  return text.replace(TAG, (tag) => " ".repeat(tag.length));
}
