// Compiled and never run: the types must take these calls, and refuse the marked ones.
import { Client } from "rpc-server-client";

const client = new Client();
export const names: string[] = (await client.runSql({ sql: "select 1", limit: 1 })).table.column_names;
export const built: string = (await (await client.start("build", { select: ["orders"] })).result()).results[0].status;

// @ts-expect-error: `sql` is required.
await client.runSql({});
// @ts-expect-error: there is no such param.
await client.compileSql({ sql: "select 1", limit: 1 });
// @ts-expect-error: there is no such direction.
await client.lineage({ model: "orders", direction: "sideways" });
// @ts-expect-error: compiling gives no table.
(await client.compileSql({ sql: "select 1" })).table;
// @ts-expect-error: `status` is no task.
await client.start("status", {});
