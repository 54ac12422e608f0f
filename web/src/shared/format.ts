export const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(value, high));

export const figure = (value: number) => value.toLocaleString("en");

/** A number with its noun: "1 row", "2,000 rows". */
export const count = (value: number, noun: string) => `${figure(value)} ${noun}${value === 1 ? "" : "s"}`;

export const duration = (ms: number) =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** A class attribute, from those of the names that are not false. */
export const classes = (...names: unknown[]) => names.filter(Boolean).join(" ");

/** Whether Ctrl, or ⌘ on a Mac, is held. */
export const withControl = (event: KeyboardEvent | MouseEvent) => (event.ctrlKey || event.metaKey) && !event.altKey;
