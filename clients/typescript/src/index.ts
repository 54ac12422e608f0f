export { LosslessNumber } from "lossless-json";
export type { CallOptions, ClientOptions } from "./caller.js";
export { ConnectionFailed, InvalidResponse, RpcError } from "./errors.js";
export { Client } from "./generated/methods.js";
export type * from "./generated/types.js";
export { Task } from "./task.js";
