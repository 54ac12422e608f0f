// The list of a project's nodes, under a search box. The box keeps the focus, and its arrow keys move through the list.

import { useSignal } from "@preact/signals";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { clamp, figure, withControl } from "./format";
import { useViewport } from "./viewport";
import "./node-list.css";

// As in node-list.css.
const ROW = 26;

export interface Listed {
  unique_id: string;
  label: string;
  /** The heading that it goes under. */
  group: string;
  /** A word or two to show beside the label. */
  note?: string;
}

interface Props<T> {
  label: string;
  /** The entries to show for these lower-case words, each group's together. */
  search: (words: string[]) => T[];
  open: (entry: T) => void;
  current?: string;
}

export function NodeList<T extends Listed>({ label, search, open, current }: Props<T>) {
  const query = useSignal("");
  const chosen = useSignal(-1);
  const input = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const { top, height } = useViewport(list);
  const entries = useMemo(() => search(query.value.toLowerCase().match(/\S+/g) ?? []), [search, query.value]);
  const rows = useMemo(() => withHeadings(entries), [entries]);
  const exact = entries.findIndex((entry) => entry.label.toLowerCase() === query.value.trim().toLowerCase());
  const index = chosen.value < 0 && query.value ? Math.max(exact, 0) : chosen.value;

  useEffect(() => {
    const find = (event: KeyboardEvent) => {
      if (!withControl(event) || event.shiftKey || event.key !== "k") return;
      event.preventDefault();
      input.current?.select();
    };
    addEventListener("keydown", find, true);
    return () => removeEventListener("keydown", find, true);
  }, []);
  useLayoutEffect(() => {
    const row = rows.findIndex((each) => each === (entries[index] ?? entries.find((one) => one.unique_id === current)));
    const view = list.current!;
    if (row >= 0) view.scrollTop = clamp(view.scrollTop, (row + 1) * ROW - view.clientHeight, (row - 1) * ROW);
  }, [index, query.value, current]);

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 }[event.key];
    if (step) chosen.value = clamp(index + step, 0, entries.length - 1);
    else if (event.key === "Enter" && !withControl(event) && entries[index]) open(entries[index]);
    else if (event.key === "Escape" && query.value) query.value = "";
    else return;
    event.preventDefault();
  };
  const first = Math.max(Math.floor(top / ROW) - 10, 0);
  return (
    <>
      <input
        ref={input}
        role="combobox"
        placeholder={`${label} (Ctrl+K)`}
        aria-label={label}
        aria-expanded
        aria-controls="nodes"
        aria-activedescendant={entries[index]?.unique_id}
        autocomplete="off"
        spellcheck={false}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          query.value = event.currentTarget.value;
          chosen.value = -1;
        }}
      />
      <div id="nodes" class="scroll" role="listbox" aria-label="Nodes" tabIndex={-1} ref={list}>
        <div style={{ height: `${rows.length * ROW}px`, paddingTop: `${first * ROW}px` }}>
          {rows.slice(first, first + Math.ceil(height / ROW) + 20).map((row) =>
            typeof row === "string" ? (
              <p key={row} role="presentation">
                {row}
              </p>
            ) : (
              <div
                key={row.unique_id}
                id={row.unique_id}
                role="option"
                title={row.label}
                aria-selected={row === entries[index]}
                aria-current={row.unique_id === current}
                onClick={() => open(row)}
              >
                <span>{row.label}</span>
                <small class="fill">{row.note}</small>
              </div>
            ),
          )}
        </div>
      </div>
    </>
  );
}

function withHeadings<T extends Listed>(entries: T[]): (T | string)[] {
  const groups = [...new Set(entries.map(({ group }) => group))];
  const rows = groups.flatMap((group) => {
    const members = entries.filter((entry) => entry.group === group);
    return [`${group} · ${figure(members.length)}`, ...members];
  });
  return rows.length ? rows : ["Nothing found"];
}
