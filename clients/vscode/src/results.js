// The page of the results panel. It has no script, and every value in it is escaped.

const STYLE = `
  body { padding: 0 12px 12px; }
  h2 { font-size: 1.1em; }
  table { border-collapse: collapse; }
  th, td { border: 1px solid var(--vscode-panel-border); padding: 2px 8px; text-align: left; vertical-align: top; }
  th { position: sticky; top: 0; background: var(--vscode-editor-background); }
  td, pre { font-family: var(--vscode-editor-font-family); white-space: pre; }
  small, .null { color: var(--vscode-descriptionForeground); font-weight: normal; }
  .null { font-style: italic; }
  .error { color: var(--vscode-errorForeground); white-space: pre-wrap; }
  details { margin-top: 12px; }`;

const escaped = (value) => String(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
const cell = (value) => (value === null ? '<td class="null">NULL</td>' : `<td>${escaped(value)}</td>`);

function table(headings, rows) {
  const body = rows.map((row) => `<tr>${row.map(cell).join("")}</tr>`).join("");
  return `<table><thead><tr>${headings.map((each) => `<th>${each}</th>`).join("")}</tr></thead>${body}</table>`;
}

function content(result) {
  if (result.error !== undefined) return `<pre class="error">${escaped(result.error)}</pre>`;
  if (result.results) {
    const rows = result.results.map((each) => [each.status, each.unique_id, each.message ?? ""]);
    return table(["Status", "Node", "Message"], rows);
  }
  const sql = `<pre>${escaped(result.compiled_sql)}</pre>`;
  if (!result.table) return sql;
  const { column_names: names, column_types: types, rows, truncated } = result.table;
  const headings = names.map((name, at) => `${escaped(name)}<br><small>${escaped(types[at])}</small>`);
  const count = `${truncated ? "The first " : ""}${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  return `<p>${count}</p>${table(headings, rows)}<details><summary>Compiled SQL</summary>${sql}</details>`;
}

/** Return the HTML for a command's result, or for `{title, error}`. */
exports.resultPage = (result) => `<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>${STYLE}</style>
<h2>${escaped(result.title)}</h2>
${content(result)}`;
