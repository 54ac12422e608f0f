// Descriptions. HTML in one is shown as text, and markdown-it refuses links that would run a script.

import MarkdownIt from "markdown-it";
import { useMemo } from "preact/hooks";

const parser = new MarkdownIt({ html: false, linkify: true });
const { escapeHtml } = parser.utils;

// The site loads nothing from the network, so an image is a link to it.
parser.renderer.rules.image = (tokens, index) => {
  const source = String(tokens[index].attrGet("src"));
  const [address, text] = [source, tokens[index].content || source].map(escapeHtml);
  return source.startsWith("data:") ? `<img src="${address}" alt="${text}">` : `<a href="${address}">${text}</a>`;
};
// A table's alignment comes as a `style` attribute, which the page's policy refuses.
for (const cell of ["th", "td"]) {
  parser.renderer.rules[`${cell}_open`] = (tokens, index) =>
    `<${cell} class="${String(tokens[index].attrGet("style") ?? "").replace("text-align:", "")}">`;
}

export function Markdown({ text }: { text?: string }) {
  const html = useMemo(() => parser.render(text ?? ""), [text]);
  // The parser escapes all that a description holds.
  return text ? <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} /> : null;
}
