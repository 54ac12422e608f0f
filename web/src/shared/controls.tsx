// Small controls that both pages use.

import { type Signal, useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { classes } from "./format";

type Choices<T> = readonly (readonly [value: T, label: string])[];

export function Select<T>(props: { label: string; value: Signal<T>; choices: Choices<T> }) {
  const { label, value, choices } = props;
  return (
    <select
      aria-label={label}
      title={label}
      value={String(value.value)}
      onChange={(event) => {
        value.value = choices[event.currentTarget.selectedIndex][0];
      }}
    >
      {choices.map(([each, text]) => (
        <option value={String(each)}>{text}</option>
      ))}
    </select>
  );
}

export function Checkbox(props: { label: string; value: Signal<boolean>; title?: string }) {
  const toggle = () => {
    props.value.value = !props.value.value;
  };
  return (
    <label class="checkbox" title={props.title}>
      <input type="checkbox" checked={props.value.value} onChange={toggle} />
      {props.label}
    </label>
  );
}

export function TextInput(props: { label: string; value: Signal<string>; placeholder?: string }) {
  return (
    <input
      type="text"
      aria-label={props.label}
      placeholder={props.placeholder ?? props.label}
      value={props.value.value}
      spellcheck={false}
      autocomplete="off"
      onInput={(event) => {
        props.value.value = event.currentTarget.value;
      }}
    />
  );
}

/** For a tab list, in which only the chosen tab is a Tab stop: the arrow keys reach the others. */
export function arrowKeys(event: KeyboardEvent) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  const tabs = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>('[role="tab"]')];
  const next = tabs.at((tabs.indexOf(event.target as HTMLElement) + step) % tabs.length);
  next?.click();
  next?.focus();
}

interface TabListProps<T> {
  label: string;
  chosen: T;
  choose: (tab: T) => void;
  tabs: readonly (readonly [T, ComponentChildren])[];
  class?: string;
}

export function TabList<T>({ label, chosen, choose, tabs, class: look = "strip" }: TabListProps<T>) {
  return (
    <div role="tablist" class={look} aria-label={label} onKeyDown={arrowKeys}>
      {tabs.map(([tab, content]) => (
        <button
          role="tab"
          aria-selected={tab === chosen}
          tabIndex={tab === chosen ? 0 : -1}
          onClick={() => choose(tab)}
        >
          {content}
        </button>
      ))}
    </div>
  );
}

/** A button that opens a list of buttons or fields under it. Pressing one of the buttons closes the list. */
export function Menu(props: { label: string; face?: ComponentChildren; class?: string; children: ComponentChildren }) {
  const open = useSignal(false);
  const root = useRef<HTMLDivElement>(null);
  const show = (value: boolean) => {
    open.value = value;
  };
  useEffect(() => {
    const leave = ({ target }: Event) => root.current?.contains(target as Node) || show(false);
    const listening = new AbortController();
    for (const name of ["pointerdown", "focusin"]) addEventListener(name, leave, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape" || !open.value) return;
    event.preventDefault();
    show(false);
    root.current?.querySelector("button")?.focus();
  };
  return (
    <div class={classes("menu", props.class)} ref={root} onKeyDown={onKeyDown}>
      <button aria-label={props.label} title={props.label} aria-expanded={open.value} onClick={() => show(!open.value)}>
        {props.face ?? props.label}
      </button>
      {open.value && (
        <div class="popup" onClick={({ target }) => target instanceof HTMLButtonElement && show(false)}>
          {props.children}
        </div>
      )}
    </div>
  );
}

export function CopyButton({ text }: { text: string }) {
  const copied = useSignal<string | null>(null);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    copied.value = text;
  };
  // Browsers offer the clipboard only to pages on HTTPS or loopback.
  if (!navigator.clipboard) return null;
  return (
    <button class="quiet" onClick={copy}>
      {copied.value === text ? "Copied" : "Copy"}
    </button>
  );
}

/** The head of a table. */
export const Headings = ({ names }: { names: string[] }) => (
  <thead>
    <tr>
      {names.map((name) => (
        <th>{name}</th>
      ))}
    </tr>
  </thead>
);
