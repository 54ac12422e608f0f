// The page's own furniture: theme, row limit, list of keys, the divider, and the tabs of the lower half.

import { $, arrowKeys, clamp } from "./dom.js";
import { lasting } from "./storage.js";

export function setUpFrame() {
  remember($("theme"), (theme) => (document.documentElement.dataset.theme = theme));
  remember($("limit"));
  $("show-keys").addEventListener("click", () => $("keys").showModal());
  $("close-keys").addEventListener("click", () => $("keys").close());
  setUpDivider($("divider"), document.querySelector("main"));
  arrowKeys($("panels"));
  for (const tab of $("panels").children)
    tab.addEventListener("click", () => showPanel(tab.getAttribute("aria-controls")));
  showPanel("results");
}

/** Bring a panel of the lower half to the front. It gets a `show` event. */
export function showPanel(id) {
  for (const tab of $("panels").children) {
    const panel = $(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== id;
    tab.setAttribute("aria-selected", !panel.hidden);
    tab.tabIndex = panel.hidden ? -1 : 0;
  }
  $(id).dispatchEvent(new Event("show"));
}

function remember(select, apply = () => {}) {
  select.value = lasting.get(select.id) ?? select.value;
  apply(select.value);
  select.addEventListener("change", () => {
    lasting.set(select.id, select.value);
    apply(select.value);
  });
}

function setUpDivider(divider, main) {
  let percent;
  const moveTo = (wanted) => {
    percent = Math.round(clamp(wanted, 20, 85) * 10) / 10;
    main.style.setProperty("--split", `${percent}%`);
    divider.setAttribute("aria-valuenow", percent);
    lasting.set("split", percent);
  };
  moveTo(lasting.get("split") ?? 52);
  divider.addEventListener("keydown", ({ key }) => moveTo(percent + ({ ArrowUp: -5, ArrowDown: 5 }[key] ?? 0)));
  divider.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener("pointermove", ({ pointerId, clientY }) => {
    const { top, height } = main.getBoundingClientRect();
    if (divider.hasPointerCapture(pointerId)) moveTo((100 * (clientY - top)) / height);
  });
}
