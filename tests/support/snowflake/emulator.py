"""Serves fakesnow on loopback. It runs in .venv-snowflake, and prints its port.

In front of fakesnow stands what the tests need besides: a record of the statements, answers for those that fakesnow
cannot run, and the cancelling of a query.
"""

import gzip
import importlib
import json
import re
import socket

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

server = importlib.import_module("fakesnow.server")  # The package has a function of that name too.

#: fakesnow has no temporary relations inside a schema.
TEMPORARY_IN_SCHEMA = re.compile(r"temporary (?=(?:table|view) \S+\.)", re.IGNORECASE)

state = {"statements": [], "logins": [], "answers": []}


async def body_of(request):
    body = await request.body()
    return json.loads(gzip.decompress(body) if request.headers.get("Content-Encoding") == "gzip" else body)


def failure(message):
    return JSONResponse({"data": {"sqlState": "42000"}, "code": "001003", "message": message, "success": False})


def table(rows):
    """An answer whose values are all text."""
    text = {"type": "text", "nullable": True, "length": 100, "precision": None, "scale": None, "byteLength": 100}
    columns = [{"name": name, **text} for name in (rows[0] if rows else ["status"])]
    data = {"rowtype": columns, "rowset": [list(row.values()) for row in rows], "total": len(rows), "queryId": "0"}
    return JSONResponse({"data": data | {"queryResultFormat": "json"}, "success": True})


async def query(request):
    body = await body_of(request)
    state["statements"].append(sql := body["sqlText"])
    for pattern, answer in state["answers"]:
        if re.search(pattern, sql, re.IGNORECASE | re.DOTALL):
            return failure(answer) if isinstance(answer, str) else table(answer)
    if "system$cancel_all_queries" in sql:
        server.to_conn(server.to_token(request))._duck_conn.interrupt()
        return table([])

    async def receive():
        changed = body | {"sqlText": TEMPORARY_IN_SCHEMA.sub("", sql)}
        return {"type": "http.request", "body": json.dumps(changed).encode()}

    headers = [header for header in request.scope["headers"] if header[0] != b"content-encoding"]
    response = await server.query_request(Request({**request.scope, "headers": headers}, receive))
    if b'"code":"002003"' in response.body or b'"code":"002043"' in response.body:
        answer = json.loads(response.body)  # dbt knows a missing object by Snowflake's own words for it.
        return JSONResponse(answer | {"message": f"{answer['message']} It does not exist or not authorized."})
    # The connector would send it again and again.
    return failure(f"The emulator cannot run this: {sql}") if response.status_code == 500 else response


async def login(request):
    state["logins"].append((await body_of(request))["data"])
    return await server.login_request(request)


async def control(request):
    state.update(await request.json())
    return JSONResponse(state)


if __name__ == "__main__":
    handlers = {"/queries/v1/query-request": query, "/session/v1/login-request": login, "/control": control}
    app = Starlette(routes=[*(Route(*each, methods=["POST"]) for each in handlers.items()), Mount("", server.app)])
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
