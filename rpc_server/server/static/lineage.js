// The lineage picture: data flows from left to right.

import { $, say, shape } from "./dom.js";
import { BOX_HEIGHT, layOut } from "./graph.js";
import { Latest } from "./rpc.js";

const DELAY_MS = 150;
// More boxes than this are no longer a picture. Those nearest to the model are kept.
const MAX_NODES = 300;
// The width of a letter, in the font that panels.css gives the picture.
const CHARACTER = 7.3;

export class Lineage {
  #requests = new Latest();
  #model = null;
  #open;

  /** `open(uniqueId)` opens a node of the project. */
  constructor(open) {
    this.#open = open;
    for (const id of ["lineage-column", "lineage-depth"]) $(id).addEventListener("input", () => this.show(this.#model));
  }

  show(model) {
    if (model !== this.#model) $("lineage-column").value = "";
    this.#model = model;
    const failed = ({ message }) => {
      say($("lineage-note"), message, model ? "bad" : "muted");
      $("picture").replaceChildren();
    };
    this.#requests.cancel();
    if (!model) return failed({ message: "Open a model, or use ref() in the query, to see its lineage." });
    const params = {
      model,
      column: $("lineage-column").value.trim() || null,
      depth: Number($("lineage-depth").value) || null,
    };
    this.#requests.request("lineage", params, { delay: DELAY_MS, done: (graph) => this.#draw(graph), failed });
  }

  #draw({ nodes, edges, untraced, truncated }) {
    const kept = nodes.toSorted((a, b) => Math.abs(a.depth) - Math.abs(b.depth)).slice(0, MAX_NODES);
    const boxes = kept.map((node) => {
      const width = Math.max(node.name.length, node.column?.length ?? 0, 8) * CHARACTER + 20;
      return { ...node, width };
    });
    const { width, height, paths } = layOut(boxes, edges);
    const picture = shape("svg", { width, height }, shape("path", { d: paths.join(" ") }));
    picture.append(...boxes.map((box) => this.#box(box, box === boxes[0])));
    $("picture").replaceChildren(picture);
    picture.querySelector(".origin").scrollIntoView({ block: "center", inline: "center" });
    const notes = [
      `Lineage of ${[nodes[0].name, nodes[0].column].filter(Boolean).join(".")}.`,
      (truncated || kept.length < nodes.length) && `Only the nearest ${kept.length} are shown.`,
      untraced.length && `The SQL of ${untraced.join(", ")} could not be followed.`,
    ];
    say($("lineage-note"), notes.filter(Boolean).join(" "));
  }

  #box({ x, y, width, name, column, resource_type, unique_id, file }, isOrigin) {
    const click = () => this.#open(unique_id);
    const keydown = ({ key }) => key === "Enter" && click();
    return shape(
      "g",
      { class: isOrigin ? "origin" : resource_type, role: "link", tabindex: 0, click, keydown },
      shape("title", {}, `${name} (${file})`),
      shape("rect", { x, y, width, height: BOX_HEIGHT, rx: 6 }),
      shape("text", { x: x + 10, y: y + 16 }, column ?? name),
      shape("text", { x: x + 10, y: y + 30 }, column ? name : resource_type),
    );
  }
}
