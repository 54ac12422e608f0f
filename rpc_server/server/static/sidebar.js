// The list of the project's nodes. The search box keeps the focus, and its arrow keys move through the list.

import { $, choose, clamp, element, setChildren } from "./dom.js";
import { TYPES } from "./project.js";

export class Sidebar {
  #nodes = [];
  #shown = [];
  #chosen = 0;
  #open;

  constructor(open) {
    this.#open = open;
    $("filter").addEventListener("input", () => this.#draw(true));
    $("filter").addEventListener("keydown", (event) => this.#key(event));
  }

  show(nodes) {
    const sorted = nodes.toSorted((a, b) => (a.label < b.label ? -1 : 1));
    this.#nodes = sorted.map((node, index) => ({
      node,
      option: this.#option(node, index),
      name: node.label.toLowerCase(),
    }));
    this.#draw(false);
  }

  #option(node, index) {
    const materialized = node.resource_type === "model" ? node["config.materialized"] : "";
    return element(
      "div",
      {
        role: "option",
        id: `node-${index}`,
        title: `${node.label}\n${node.original_file_path}`,
        click: () => this.#open(node),
      },
      element("span", { class: "fill" }, node.label),
      element("small", {}, materialized ?? ""),
    );
  }

  #draw(searching) {
    const query = $("filter").value.toLowerCase().trim();
    const words = query.split(/\s+/);
    const matches = this.#nodes.filter(({ name }) => words.every((word) => name.includes(word)));
    const groups = TYPES.map((type) => [type, matches.filter(({ node }) => node.resource_type === type)]);
    const rows = groups.flatMap(([type, members]) =>
      members.length
        ? [heading(`${type}s · ${members.length.toLocaleString("en")}`), ...members.map(({ option }) => option)]
        : [],
    );
    for (const { option } of this.#shown) option.removeAttribute("aria-selected");
    this.#shown = groups.flatMap(([, members]) => members);
    setChildren($("nodes"), rows.length ? rows : [heading(query ? "No match" : "No models")]);
    this.#chosen = -1;
    if (searching) this.#choose(this.#shown.findIndex(({ name }) => name === query));
  }

  #choose(index) {
    this.#chosen = clamp(index, 0, this.#shown.length - 1);
    choose($("filter"), $("nodes"), this.#shown[this.#chosen]?.option);
  }

  #key(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 }[event.key];
    if (step) this.#choose(this.#chosen + step);
    else if (event.key === "Enter" && this.#shown[this.#chosen]) this.#open(this.#shown[this.#chosen].node);
    else return;
    event.preventDefault();
  }
}

const heading = (text) => element("p", { role: "presentation" }, text);
