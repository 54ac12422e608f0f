import type { Caller } from "./caller.js";
import { RpcError } from "./errors.js";
import type { KillResult, LogRecord, Poll } from "./generated/types.js";

const KILLED = 10009;
// Polls start quick, for short tasks, and then slow down.
const FIRST_POLL_MS = 5;
const POLL_MS = 100;

/** A task that the server runs in the background. */
export class Task<Result = Poll> {
  readonly #client: Caller;

  constructor(
    client: Caller,
    readonly token: string,
  ) {
    this.#client = client;
  }

  /** The state and progress now, without the log. */
  poll(): Promise<Poll> {
    return this.#client.call("poll", { request_token: this.token, logs: false });
  }

  /** Each log record, once, until the task ends. A task that ends in an error throws it after its last record. */
  async *follow(): AsyncGenerator<LogRecord> {
    try {
      for await (const { logs } of this.#polls()) yield* logs;
    } catch (error) {
      if (error instanceof RpcError) yield* error.data.logs ?? [];
      throw error;
    }
  }

  /** Wait for the end, and return the last poll, which has the method's fields and the whole log. */
  async result(): Promise<Result> {
    const polls: Poll[] = [];
    for await (const poll of this.#polls()) polls.push(poll);
    return { ...polls.at(-1), logs: polls.flatMap(({ logs }) => logs) } as Result;
  }

  kill(): Promise<KillResult> {
    return this.#client.call("kill", { task_id: this.token });
  }

  async *#polls(): AsyncGenerator<Poll> {
    for (let seen = 0, pause = FIRST_POLL_MS; ; pause = Math.min(2 * pause, POLL_MS)) {
      const poll = await this.#client.call("poll", { request_token: this.token, logs_start: seen });
      seen += poll.logs.length;
      yield poll;
      if (poll.state === "killed") throw new RpcError(KILLED, { message: "The task was killed." });
      if (poll.state !== "running") return;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}
