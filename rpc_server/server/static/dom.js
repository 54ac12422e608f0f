// Elements are made here, from nodes and text. Nothing on the page is ever parsed as HTML.

export const $ = (id) => document.getElementById(id);

export function element(name, attributes = {}, ...children) {
  return fill(document.createElement(name), attributes, children);
}

export function shape(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (key === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(key, value);
  }
  node.append(...children);
  return node;
}

/** As `replaceChildren`, for more nodes than a call can take as arguments. */
export function setChildren(parent, nodes) {
  const fragment = document.createDocumentFragment();
  for (const node of nodes) fragment.append(node);
  parent.replaceChildren(fragment);
}

export function say(node, text, tone = null) {
  // A screen reader reads a live region out again whenever it is written to.
  if (node.textContent !== text) node.textContent = text;
  for (const each of ["bad", "good", "warning", "muted"]) node.classList.toggle(each, each === tone);
}

/** Mark one option of a list as the one that `owner`, which keeps the focus, acts on. */
export function choose(owner, list, option) {
  list.querySelector('[aria-selected="true"]')?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  if (option) owner.setAttribute("aria-activedescendant", option.id);
  else owner.removeAttribute("aria-activedescendant");
}

/** In a tab list, only the chosen tab is a Tab stop, and the arrow keys reach the others. */
export function arrowKeys(list) {
  list.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const tabs = [...list.children];
    tabs.at((tabs.indexOf(event.target) + step) % tabs.length).click();
    list.querySelector('[aria-selected="true"]').focus();
  });
}

export const withControl = (event) => (event.ctrlKey || event.metaKey) && !event.altKey;
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
