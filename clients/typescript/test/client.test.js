// Needs `rpc-server demo --token TOKEN`, named by RPC_SERVER_URL and RPC_SERVER_TOKEN. pytest starts one.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { Client, ConnectionFailed, InvalidResponse, LosslessNumber } from "rpc-server-client";

const url = process.env.RPC_SERVER_URL;
const client = new Client(url, { token: process.env.RPC_SERVER_TOKEN });
const ENDLESS = "select sum(hash(i)) from range(1000000000000) t(i)";

async function standIn(context, handler, validate = true) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  return new Client(`http://127.0.0.1:${server.address().port}`, { validate });
}

async function untilRunning(count) {
  while ((await client.ps()).rows.length !== count) await new Promise((resolve) => setTimeout(resolve, 10));
}

test("has a method for each RPC", async () => {
  const { methods } = await client.discover();
  const camel = (name) => name.replace("rpc.", "").replace(/[._-](\w)/g, (_, letter) => letter.toUpperCase());
  assert.ok(methods.length > 20);
  for (const { name } of methods) assert.equal(typeof client[camel(name)], "function", name);
});

test("encodes the SQL", async () => {
  const { compiled_sql } = await client.compileSql({ sql: "select '🫖é' from {{ ref('orders') }}", model: undefined });
  assert.equal(compiled_sql, `select '🫖é' from "shop"."main"."orders"`);
});

test("keeps every digit, in both directions", async () => {
  const sql = "select 7, {{ var('n') }}, 12345678901234567890.10, 0.1::double, [9007199254740993], '007', null";
  const { table } = await client.runSql({ sql, vars: { n: 2n ** 100n } });
  const decimal = new LosslessNumber("12345678901234567890.10");
  assert.deepEqual(table.rows, [[7, 2n ** 100n, decimal, 0.1, [9007199254740993n], "007", null]]);
  const polled = await (await client.start("run_sql", { sql: "select 1.10" })).result();
  assert.deepEqual([typeof polled.elapsed, String(polled.results[0].table.rows[0][0])], ["number", "1.10"]);
});

test("gives all the numbers of a column one type", async (context) => {
  const sql = "from (values (1::bigint, [1::bigint], 'nan'::double, 5::decimal(9, 0)), (9007199254740993, [9007199254740993], 1, null))";
  const [five, past] = [new LosslessNumber("5"), 2n ** 53n + 1n];
  assert.deepEqual((await client.runSql({ sql })).table.rows, [
    [1n, [1n], NaN, five],
    [past, [past], 1, null],
  ]);
  const table = '{"column_names":["n"],"column_types":["numeric"],"rows":[[5],[2.50]]}';
  const postgres = await standIn(context, (_, response) => response.end(`{"jsonrpc":"2.0","id":1,"result":${table}}`), false);
  assert.deepEqual((await postgres.runSql({ sql })).rows, [[five], [new LosslessNumber("2.50")]]);
});

test("throws errors with their code and place", async () => {
  const error = await client.compileSql({ sql: "\n{{ ref('nope') }}" }).catch((thrown) => thrown);
  assert.deepEqual([error.name, error.code, error.data.line], ["RpcError", 10004, 2]);
  await assert.rejects(new Client(url).status(), { code: -32600, message: /token/ });
});

test("follows a task's log", async () => {
  const task = await client.start("build", { select: "stg_orders" });
  const logs = [];
  for await (const record of task.follow()) logs.push(record);
  const result = await task.result();
  assert.deepEqual([result.state, result.logs], ["success", logs]);
  assert.match(logs.at(-1).message, /^Done/);
});

test("cancels by signal and by kill", async () => {
  const controller = new AbortController();
  const running = assert.rejects(client.runSql({ sql: ENDLESS }, controller), { name: "AbortError" });
  await untilRunning(1);
  controller.abort();
  await running;
  await untilRunning(0);
  const task = await client.start("run_sql", { sql: ENDLESS });
  await task.kill();
  await assert.rejects(task.result(), { code: 10009 });
});

test("sends nothing that the schema refuses, and nothing twice", async (context) => {
  let requests = 0;
  const dropping = await standIn(context, (request) => ++requests && request.socket.destroy());
  await assert.rejects(dropping.runSql({ sql: "select 1", limt: 1 }), { code: -32602, message: /'limt'/ });
  await assert.rejects(dropping.runSql({ sql: "select 1", limit: -1 }), { code: -32602, message: /params\.limit/ });
  await assert.rejects(dropping.runSql({ sql: "select 1" }), ConnectionFailed);
  assert.equal(requests, 1);
});

test("refuses an answer that the schema refuses", async (context) => {
  for (const body of ['{"jsonrpc":"2.0","id":1,"result":"7"}', '{"jsonrpc":"2.0","id":2,"result":7}', "<html>", "{}"]) {
    const wrong = await standIn(context, (_, response) => response.end(body));
    await assert.rejects(wrong.reload(), InvalidResponse);
  }
});
