const NOT_CODE = /--.*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'?|("[^"\n]*"|`[^`\n]*`)/g;
const CTE =
  /(?:\bwith(?:\s+recursive)?|,)\s*([\p{L}_][\p{L}\d_]*|"[^"\n]+"|`[^`\n]+`)\s*(?:\([^()]*\)\s*)?\bas\s*(?:(?:not\s+)?materialized\s*)?\((?!\s*(?:partition|order)\s+by\b)/giu;

/** The names of the CTEs in compiled SQL, which has those that loops and macros make. The server does the real parsing. */
export function cteNames(sql: string): string[] {
  const code = sql.replace(NOT_CODE, (_, quotedName) => quotedName ?? " ");
  return [...new Set(Array.from(code.matchAll(CTE), (match) => match[1]))];
}
