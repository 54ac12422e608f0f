// Which parts of the page are in view.

import { signal } from "@preact/signals";
import { lasting, thisWindow } from "../shared/storage";

export type PanelName = "results" | "compiled" | "lineage" | "diff" | "build" | "problems";

/** The panel in front, in the lower half. */
export const panel = thisWindow.signal<PanelName>("panel", "results");
/** The editor's share of the height, in percent. */
export const split = lasting.signal("split", 50);

const wideWindow = matchMedia("(min-width: 1000px)");
/** Whether the compiled SQL fits beside the editor. Otherwise it is one of the panels. */
export const wide = signal(wideWindow.matches);
wideWindow.addEventListener("change", ({ matches }) => {
  wide.value = matches;
});
