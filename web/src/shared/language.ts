// Jinja SQL's grammar, and the class of base.css that each kind of token gets.

import { jinja } from "@codemirror/lang-jinja";
import { SQLDialect, sql } from "@codemirror/lang-sql";
import { tagHighlighter, tags } from "@lezer/highlight";

// Shorter than any standard's list, which would colour columns such as `status` and `value`.
const KEYWORDS = `all alter and anti any as asc asof begin between by case cast commit create cross cube current delete
  desc describe distinct drop else end except exclude exists explain filter first following for from full group grouping
  having ilike in inner insert intersect interval into is join last lateral left like limit materialized merge natural
  not nulls offset on or order outer over partition pivot preceding qualify recursive replace returning right rollback
  rollup row rows select semi set table then unbounded union unpivot update using values view when where window with
  within`;
const TYPES = "bigint boolean date decimal double float int integer json numeric smallint text timestamp varchar";

const dialect = SQLDialect.define({
  keywords: KEYWORDS.replace(/\s+/g, " "),
  types: TYPES,
  identifierQuotes: '"`',
  doubleDollarQuotedStrings: true,
});

export const plainSql = sql({ dialect }).language;
export const jinjaSql = jinja({ base: sql({ dialect }) }).language;

export const highlighter = tagHighlighter([
  { tag: [tags.keyword, tags.typeName], class: "keyword" },
  { tag: tags.string, class: "string" },
  // A quoted name.
  { tag: tags.special(tags.string), class: "name" },
  { tag: [tags.number, tags.bool, tags.null], class: "number" },
  { tag: tags.comment, class: "comment" },
  {
    tag: [tags.brace, tags.variableName, tags.propertyName, tags.controlKeyword, tags.definitionKeyword],
    class: "jinja",
  },
]);
