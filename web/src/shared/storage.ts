// What the browser keeps between visits. Storage may be switched off or full, and the page works on without it.

import { type Signal, signal } from "@preact/signals";

const PREFIX = "rpc-server:";

class Store {
  /** Merely reading `window[area]` can throw. */
  constructor(private area: "localStorage" | "sessionStorage") {}

  get<T>(key: string): T | null {
    return this.attempt((area) => JSON.parse(area.getItem(PREFIX + key) ?? "null"), null);
  }

  /** Returns whether the value was kept. */
  set(key: string, value: unknown): boolean {
    return this.attempt((area) => area.setItem(PREFIX + key, JSON.stringify(value)) ?? true, false);
  }

  remove(key: string) {
    this.attempt((area) => area.removeItem(PREFIX + key), undefined);
  }

  /** The values of all keys that begin with `start`. */
  all<T>(start: string): (T | null)[] {
    const keys = this.attempt(Object.keys, []).filter((key) => key.startsWith(PREFIX + start));
    return keys.map((key) => this.get<T>(key.slice(PREFIX.length)));
  }

  /** Call `changed` with the rest of the key when another window writes or removes one that begins with `start`. */
  watch(start: string, changed: (rest: string) => void) {
    addEventListener("storage", ({ key }) => {
      if (key?.startsWith(PREFIX + start)) changed(key.slice((PREFIX + start).length));
    });
  }

  /** A signal that starts with the stored value, and stores each new one. */
  signal<T>(key: string, otherwise: T): Signal<T> {
    const kept = signal(this.get<T>(key) ?? otherwise);
    kept.subscribe((value) => this.set(key, value));
    return kept;
  }

  private attempt<T>(action: (area: Storage) => T, otherwise: T): T {
    try {
      return action(window[this.area]);
    } catch {
      return otherwise;
    }
  }
}

export const lasting = new Store("localStorage");
export const thisWindow = new Store("sessionStorage");
