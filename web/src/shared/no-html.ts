// Stands in for @codemirror/lang-html, which lang-jinja imports as its default base language. Ours is SQL, and the
// grammars of HTML, CSS and JavaScript would add 150 kB to each page.

export { sql as html } from "@codemirror/lang-sql";
