// The result grid. Only the rows and columns in view exist as elements.

import { clamp, element, withControl } from "./dom.js";

// These three are in panels.css too.
const ROW = 24;
const HEADING = 40;
const PADDING = 22;
const SPARE_ROWS = 6;
const MAX_TEXT_CHARACTERS = 48;
// Of a long value, a cell holds only the start. The line under the grid has all of it.
const MAX_CELL_CHARACTERS = 1000;

export class Grid {
  #root;
  #detail;
  #sheet = element("div", { class: "sheet" });
  #table = null;
  #columns = [];
  #numberWidth = 0;
  #active = { row: 0, column: 0 };
  #drawn = new Map();
  #drawnColumns = "";

  constructor(root, detail) {
    [this.#root, this.#detail] = [root, detail];
    root.append(this.#sheet);
    root.addEventListener("scroll", () => this.#draw());
    root.addEventListener("keydown", (event) => this.#key(event));
    root.addEventListener("mousedown", ({ target }) => this.#pick(target.closest('[role="gridcell"]')));
    new ResizeObserver(() => this.#draw()).observe(root);
  }

  show(table) {
    if (table === this.#table) return;
    this.#table = table;
    this.#root.hidden = !table;
    this.#detail.hidden = true;
    if (!table) return;
    this.#layOut(table);
    this.#root.setAttribute("aria-rowcount", table.rows.length + 1);
    this.#root.setAttribute("aria-colcount", this.#columns.length + 1);
    this.#active = { row: 0, column: 0 };
    this.#drawnColumns = "";
    this.#root.scrollTo(0, 0);
    this.#draw();
  }

  #layOut({ column_names, column_types, rows }) {
    const context = document.createElement("canvas").getContext("2d");
    context.font = `12px ${getComputedStyle(this.#root).fontFamily}`;
    const character = context.measureText("0").width;
    const width = (characters) => Math.ceil(characters * character) + PADDING;
    let left = (this.#numberWidth = width(String(rows.length).length));
    this.#columns = column_names.map((name, index) => {
      const type = column_types[index];
      const numeric =
        /^(u?(tiny|small|big|huge)?int(eger|\d)?|decimal|numeric|double|float\d?|real|bignum)\b[^[]*$/i.test(type);
      const text = Math.min(Math.max(name.length, type.length * 0.85, rows.widths[index] ?? 0, 5), MAX_TEXT_CHARACTERS);
      // A number is never cut short.
      const column = {
        index,
        name,
        type,
        numeric,
        left,
        width: width(Math.max(text, numeric ? (rows.widths[index] ?? 0) : 0)),
      };
      left += column.width;
      return column;
    });
    Object.assign(this.#sheet.style, { width: `${left}px`, height: `${HEADING + rows.length * ROW}px` });
  }

  #draw() {
    if (!this.#table) return;
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.#root;
    const columns = this.#columns.filter(
      ({ left, width }) => left + width > scrollLeft && left < scrollLeft + clientWidth,
    );
    const range = `${columns[0]?.index}-${columns.length}`;
    if (range !== this.#drawnColumns) {
      this.#drawnColumns = range;
      this.#drawn.clear();
      this.#sheet.replaceChildren(this.#heading(columns));
    }
    const first = Math.max(Math.floor(scrollTop / ROW) - SPARE_ROWS, 0);
    const end = Math.min(Math.ceil((scrollTop + clientHeight) / ROW) + SPARE_ROWS, this.#table.rows.length);
    for (const [index, row] of this.#drawn) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#drawn.delete(index);
    }
    for (let index = first, previous = this.#sheet.firstChild; index < end; previous = this.#drawn.get(index++)) {
      if (this.#drawn.has(index)) continue;
      this.#drawn.set(index, this.#row(index, columns));
      previous.after(this.#drawn.get(index));
    }
    this.#markActive();
  }

  #heading(columns) {
    const cells = columns.map((column) =>
      placed(
        column,
        { role: "columnheader", title: `${column.name}\n${column.type}` },
        column.name,
        element("small", {}, column.type),
      ),
    );
    return element("div", { role: "row", class: "heading", "aria-rowindex": 1 }, this.#rowNumber("#"), ...cells);
  }

  #row(index, columns) {
    const values = this.#table.rows.at(index);
    const cells = columns.map((column) => {
      const value = values[column.index];
      const shown = value?.text.slice(0, MAX_CELL_CHARACTERS).replace(/\r?\n/g, "↵") ?? element("span", {}, "NULL");
      const cell = placed(column, { role: "gridcell", id: `cell-${index}-${column.index}` }, shown);
      cell.classList.toggle("null", value === null);
      return cell;
    });
    const attributes = { role: "row", "aria-rowindex": index + 2, style: { top: `${HEADING + index * ROW}px` } };
    return element("div", attributes, this.#rowNumber(String(index + 1)), ...cells);
  }

  #rowNumber(text) {
    return element("div", { role: "rowheader", style: { width: `${this.#numberWidth}px` } }, text);
  }

  #markActive() {
    const id = `cell-${this.#active.row}-${this.#active.column}`;
    this.#sheet.querySelector('[aria-selected="true"]')?.removeAttribute("aria-selected");
    document.getElementById(id)?.setAttribute("aria-selected", "true");
    this.#root.setAttribute("aria-activedescendant", id);
  }

  #pick(cell) {
    if (cell) this.#activate(...cell.id.split("-").slice(1).map(Number));
  }

  #key(event) {
    if (!this.#table?.rows.length) return;
    const { row, column } = this.#active;
    if (withControl(event) && event.key === "c" && getSelection().isCollapsed) {
      navigator.clipboard?.writeText(this.#table.rows.at(row)[column]?.text ?? "");
    }
    const page = Math.max(Math.floor((this.#root.clientHeight - HEADING) / ROW), 1);
    const far = withControl(event) ? Infinity : 0;
    const move = {
      ArrowUp: [-1 - far, 0],
      ArrowDown: [1 + far, 0],
      ArrowLeft: [0, -1 - far],
      ArrowRight: [0, 1 + far],
      PageUp: [-page, 0],
      PageDown: [page, 0],
      Home: [-far, -Infinity],
      End: [far, Infinity],
    }[event.key];
    if (!move) return;
    event.preventDefault();
    this.#activate(
      clamp(row + move[0], 0, this.#table.rows.length - 1),
      clamp(column + move[1], 0, this.#columns.length - 1),
    );
  }

  #activate(row, column) {
    this.#active = { row, column };
    const { name, left, width } = this.#columns[column];
    const value = this.#table.rows.at(row)[column];
    this.#detail.replaceChildren(
      element("span", { class: "muted" }, value ? `${name}: ` : `${name} is NULL`),
      value?.text ?? "",
    );
    this.#detail.hidden = false;
    const root = this.#root;
    root.scrollTop = clamp(root.scrollTop, HEADING + (row + 1) * ROW - root.clientHeight, row * ROW);
    root.scrollLeft = clamp(root.scrollLeft, left + width - root.clientWidth, left - this.#numberWidth);
    this.#draw();
  }
}

function placed({ index, left, width, numeric }, attributes, ...children) {
  const style = { left: `${left}px`, width: `${width}px` };
  return element(
    "div",
    { ...attributes, style, class: numeric ? "numeric" : null, "aria-colindex": index + 2 },
    ...children,
  );
}
