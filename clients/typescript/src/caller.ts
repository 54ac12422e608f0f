// One request and its answer, each checked against the schemas.
import { Ajv } from "ajv";
import { decode, encode, encodeSql } from "./codec.js";
import { ConnectionFailed, InvalidResponse, RpcError } from "./errors.js";
import * as schemas from "./generated/schemas.js";
import type { Method, Params, Poll, Result, StartableMethod } from "./generated/types.js";
import { Task } from "./task.js";

const INVALID_PARAMS = -32602;
const METHOD_NOT_FOUND = -32601;

export interface ClientOptions {
  token?: string;
  /** False suits a server of another version, or a page whose content security policy forbids `eval`. */
  validate?: boolean;
}

export interface CallOptions {
  /** Aborting also makes the server cancel the work. */
  signal?: AbortSignal;
}

/** A poll of the SQL methods has dbt-rpc's shape, which the schemas leave open. */
type Polled<M extends Method> = Result<M> extends Poll ? Result<M> : Poll & Record<string, unknown>;

export class Caller {
  readonly #url: string;
  readonly #headers: Record<string, string> = { "Content-Type": "application/json" };
  readonly #ajv?: Ajv;
  #lastId = 0;

  constructor(url = "http://127.0.0.1:8580", { token, validate = true }: ClientOptions = {}) {
    this.#url = url.replace(/(\/jsonrpc)?\/?$/, "/jsonrpc");
    if (token) this.#headers.Authorization = `Bearer ${token}`;
    if (validate) this.#ajv = new Ajv({ strict: false, validateSchema: false });
  }

  /** Call a method by its name on the wire, and wait. The answer is a task's `data`, or else the `result`. */
  async call<M extends Method>(method: M, params: Params<M>, options?: CallOptions): Promise<Result<M>> {
    const waits = schemas.methods[method]?.params.properties.wait;
    const result = await this.#request(method, waits ? { wait: true, ...params } : params, options);
    return result.data ?? result;
  }

  /** Start a task, and return at once. */
  async start<M extends StartableMethod>(method: M, params: Params<M>): Promise<Task<Polled<M>>> {
    return new Task(this, (await this.#request(method, { ...params, wait: false })).request_token);
  }

  async #request(method: Method, given: object, { signal }: CallOptions = {}): Promise<any> {
    if (!Object.hasOwn(schemas.methods, method)) {
      throw new RpcError(METHOD_NOT_FOUND, { message: `There is no method '${method}'.` });
    }
    const [id, params] = [++this.#lastId, encodeSql(given)];
    const refusal = this.#problem(schemas.methods[method].params, params, "params");
    if (refusal) throw new RpcError(INVALID_PARAMS, { message: refusal });
    const response = await this.#post(encode({ jsonrpc: "2.0", id, method, params }), signal);
    if (response.error) throw new RpcError(response.error.code, response.error.data);
    const problem =
      response.id === id
        ? this.#problem(schemas.methods[method].result, response.result, "result")
        : "It has another id.";
    if (problem) throw new InvalidResponse(`The answer to ${method} is not valid. ${problem}`);
    return response.result;
  }

  async #post(body: string, signal?: AbortSignal): Promise<any> {
    let status: number, text: string;
    try {
      // Following a redirect would send the request a second time.
      const response = await fetch(this.#url, {
        method: "POST",
        headers: this.#headers,
        body,
        signal,
        redirect: "manual",
      });
      [status, text] = [response.status, await response.text()];
    } catch (cause) {
      signal?.throwIfAborted();
      throw new ConnectionFailed(`No answer from ${this.#url}.`, { cause });
    }
    try {
      const response = decode(text);
      if (response && !this.#problem(schemas.response, response, "response")) return response;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
    throw new InvalidResponse(`${this.#url} did not answer in JSON-RPC. It sent HTTP ${status}: ${text.slice(0, 100)}`);
  }

  /** What is wrong with the value, if anything. Ajv compiles each schema once. */
  #problem(schema: object, value: unknown, name: string): string | undefined {
    if (!this.#ajv || this.#ajv.validate(schema, value)) return undefined;
    const [{ instancePath, message, params }] = this.#ajv.errors!;
    const member = params.additionalProperty ? `: '${params.additionalProperty}'` : "";
    return `${name}${instancePath.replaceAll("/", ".")} ${message}${member}.`;
  }
}
