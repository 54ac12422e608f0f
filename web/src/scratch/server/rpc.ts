// Calls the server's public methods. Aborting a request makes the server cancel its work.

import { signal } from "@preact/signals";
import { askForToken, token } from "./token";
import type { LogRecord, Method, Params, Result } from "./types";

/** Whether the last request got no answer. The banner alone says so: the panels keep quiet about it. */
export const offline = signal(false);

interface ErrorData {
  message: string;
  file?: string;
  line?: number;
  column?: number;
  /** The param that was refused. */
  param?: string;
  logs?: LogRecord[];
}

export class RpcError extends Error {
  code: number;
  title: string;
  data: ErrorData;

  constructor({ code, message, data }: { code: number; message: string; data: ErrorData }) {
    super(data.message);
    this.code = code;
    this.title = message;
    this.data = data;
  }
}

export class Unreachable extends Error {}

interface Options {
  signal?: AbortSignal;
  parse?: typeof JSON.parse;
}

/** `sql` is given as plain text. A server started with `--dbt-rpc` waits for a task only if `wait` says so. */
export type Sent<M extends Method> = Params<M> & { wait?: boolean };

/** A task's `data`, or another method's result. */
export async function call<M extends Method, R = Result<M>>(method: M, params: Sent<M>, options: Options = {}) {
  const { sql } = params as { sql?: string };
  const sent = sql === undefined ? params : { ...params, sql: btoa(utf8(sql)) };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: sent });
  const { result, error } = (options.parse ?? JSON.parse)(await post(body, options.signal));
  if (error) throw new RpcError(error);
  return (result.data ?? result) as R;
}

async function post(body: string, abort?: AbortSignal): Promise<string> {
  for (;;) {
    const tried = token.peek();
    const headers = { "Content-Type": "application/json", ...(tried && { Authorization: `Bearer ${utf8(tried)}` }) };
    const answer = await exchange({ method: "POST", body, headers, signal: abort });
    if (answer?.status === 401) {
      await askForToken(tried);
    } else if (answer?.isJson) {
      return answer.text;
    } else {
      // Anything but JSON comes from a proxy that cannot reach the server.
      offline.value = true;
      throw new Unreachable("The server does not answer.");
    }
  }
}

async function exchange(request: RequestInit) {
  try {
    const response = await fetch("jsonrpc", request);
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    return { status: response.status, isJson, text: await response.text() };
  } catch {
    request.signal?.throwIfAborted();
    return null;
  }
}

/** A string with one character for each byte. */
function utf8(text: string): string {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}
