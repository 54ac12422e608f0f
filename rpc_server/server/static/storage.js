// What the browser keeps between visits. Storage may be switched off or full, and the page works on without it.

const PREFIX = "rpc-server:";

export class Store {
  #area;

  /** `area` is "localStorage" or "sessionStorage". Merely reading it can throw. */
  constructor(area) {
    this.#area = area;
  }

  get(key) {
    return this.#try((area) => JSON.parse(area.getItem(PREFIX + key)), null);
  }

  /** Whether the value was kept. */
  set(key, value) {
    return this.#try((area) => area.setItem(PREFIX + key, JSON.stringify(value)) ?? true, false);
  }

  remove(key) {
    this.#try((area) => area.removeItem(PREFIX + key));
  }

  /** The values of all keys that start with `start`. */
  all(start) {
    const keys = this.#try(Object.keys, []).filter((key) => key.startsWith(PREFIX + start));
    return keys.map((key) => this.get(key.slice(PREFIX.length)));
  }

  #try(action, otherwise) {
    try {
      return action(window[this.#area]);
    } catch {
      return otherwise;
    }
  }
}

export const lasting = new Store("localStorage");
export const thisWindow = new Store("sessionStorage");
