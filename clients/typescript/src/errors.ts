import type { LogRecord } from "./generated/types.js";

export interface ErrorData {
  message: string;
  file?: string;
  line?: number;
  column?: number;
  param?: string;
  logs?: LogRecord[];
  [member: string]: unknown;
}

/** The server answered with an error, or would have: params that their schema refuses are never sent. */
export class RpcError extends Error {
  override name = "RpcError";

  constructor(
    readonly code: number,
    readonly data: ErrorData,
  ) {
    super(data.message);
  }
}

/** No answer came. The request is not sent again, since the server may have carried it out. */
export class ConnectionFailed extends Error {
  override name = "ConnectionFailed";
}

/** The answer is not one that the schemas allow. */
export class InvalidResponse extends Error {
  override name = "InvalidResponse";
}
