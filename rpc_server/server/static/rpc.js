// The server's public methods. Aborting a request makes the server cancel its work.

import { askForToken, currentToken } from "./token.js";

export class RpcError extends Error {
  constructor({ code, message, data }) {
    super(data.message);
    Object.assign(this, { code, title: message, data });
  }
}

export class Unreachable extends Error {}

/** A task's `data`, or another method's result. `sql` is given as plain text. */
export async function call(method, params = {}, { signal, parse = JSON.parse } = {}) {
  const sent = "sql" in params ? { ...params, sql: btoa(utf8(params.sql)) } : params;
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: sent });
  const { result, error } = parse(await post(body, signal));
  if (error) throw new RpcError(error);
  return result.data ?? result;
}

async function post(body, signal) {
  for (;;) {
    const token = currentToken();
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${utf8(token)}` }) };
    const { response, text } = await exchange({ method: "POST", body, headers, signal });
    if (response.status === 401) await askForToken(token);
    else if (response.headers.get("Content-Type")?.startsWith("application/json")) return text;
    else throw new Unreachable(`The server answered HTTP ${response.status}.`);
  }
}

async function exchange(request) {
  try {
    const response = await fetch("jsonrpc", request);
    return { response, text: await response.text() };
  } catch {
    request.signal?.throwIfAborted();
    throw new Unreachable("The server does not answer.");
  }
}

/** A string with one character for each byte. */
function utf8(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

/** A series of requests of which only the newest counts, so that a slow old answer never replaces a newer one. */
export class Latest {
  #controller;

  /** After `delay` ms without another request, call, and pass the answer to `done` or the error to `failed`. */
  request(method, params, { delay = 0, done, failed = () => {} }) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    const unlessStale = (handler) => (value) => signal.aborted || handler(value);
    const send = () => call(method, params, { signal }).then(unlessStale(done), unlessStale(failed));
    setTimeout(unlessStale(send), delay);
  }

  cancel() {
    this.#controller?.abort();
  }
}
