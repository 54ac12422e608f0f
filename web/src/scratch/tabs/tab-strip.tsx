import { useLayoutEffect, useRef } from "preact/hooks";
import { arrowKeys, Menu } from "../../shared/controls";
import { view } from "../editor/view";
import type { Tab } from "./tab";
import { add, close, closed, current, reopen, save, select, tabs, unsaved } from "./tabs";

export function TabStrip() {
  const list = useRef<HTMLDivElement>(null);
  const front = current.value;
  const inFront = () => list.current!.querySelector<HTMLElement>('[aria-selected="true"]');
  useLayoutEffect(() => inFront()?.scrollIntoView({ inline: "nearest" }), [front]);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Delete") return arrowKeys(event);
    close([current.value]);
    requestAnimationFrame(() => inFront()?.focus());
  };
  const newTab = () => {
    add();
    view.focus();
  };
  return (
    <div class="strip">
      <div id="tabs" role="tablist" aria-label="Queries" ref={list} onKeyDown={onKeyDown}>
        {tabs.value.map((tab) => (
          <TabButton key={tab} tab={tab} selected={tab === front} />
        ))}
      </div>
      <button class="quiet icon" aria-label="New tab" title="New tab" onClick={newTab}>
        +
      </button>
      <span class="fill bad" role="alert">
        {unsaved.value && "The browser will not store this tab, so a refresh loses it."}
      </span>
      <span id="file" class="muted" title="The page never writes the project's files">
        {[front.edited.value && "Edits stay here", front.node.value?.original_file_path].filter(Boolean).join(" · ")}
      </span>
      <TabMenu front={front} />
    </div>
  );
}

function TabButton({ tab, selected }: { tab: Tab; selected: boolean }) {
  const onClick = (event: MouseEvent) => {
    if ((event.target as Element).matches(".close")) return close([tab]);
    select(tab);
    // The arrow keys click too, with no count, and the focus is to stay on the tabs then.
    if (event.detail) view.focus();
  };
  return (
    <div
      role="tab"
      aria-selected={selected}
      tabIndex={selected ? 0 : -1}
      onClick={onClick}
      onAuxClick={({ button }) => button === 1 && close([tab])}
      onDblClick={() => rename(tab)}
    >
      {tab.title.value + (tab.edited.value ? " •" : "")}
      <span class="close" title="Close (Delete)" aria-hidden>
        ×
      </span>
    </div>
  );
}

function TabMenu({ front }: { front: Tab }) {
  const all = tabs.value;
  const groups = {
    "Close other tabs": all.filter((tab) => tab !== front),
    "Close tabs to the right": all.slice(all.indexOf(front) + 1),
    "Close unedited tabs": all.filter((tab) => !tab.hasWork),
    "Close all tabs": all,
  };
  return (
    <Menu label="Tab actions" face="⋯" class="plain">
      <button onClick={() => rename(front)}>Rename tab</button>
      {Object.entries(groups).map(([label, group]) => (
        <button disabled={!group.length} onClick={() => close(group)}>
          {label}
        </button>
      ))}
      <button disabled={!closed.value.length} onClick={reopen}>
        Reopen closed tab
      </button>
    </Menu>
  );
}

function rename(tab: Tab) {
  tab.title.value = prompt("Name of the tab", tab.title.value)?.trim() || tab.title.value;
  save(tab);
}
