"""A small MCP server over stdio. It needs no library, so it starts quickly and can misbehave.

    python mcp_server.py LOG [crash | silent]

It appends each event to the file LOG, as a line of JSON.
"""

import json
import os
import subprocess
import sys
import threading

PNG = "iVBORw0KGgoAAAANSUhEUg=="  # The first bytes tell the format.
SCHEMA = {
    "type": "object",
    "properties": {"z": {"$ref": "#/$defs/node"}, "a": {"type": ["integer", "null"]}},
    "additionalProperties": False,
    "$defs": {"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}},
}
ODD_NAMES = ("a.b", "a/b", "long" * 20)
TOOLS = [
    {"name": "echo", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}},
    *(
        {"name": name, "inputSchema": {"type": "object"}}
        for name in ("reply", "environment", "hang", "die", *ODD_NAMES)
    ),
]


def log(event, **details):
    with open(sys.argv[1], "a", encoding="utf-8") as file:
        file.write(json.dumps({"event": event, **details}) + "\n")


def call(name, arguments):
    log("call", name=name, arguments=arguments)
    if name == "die":
        sys.exit("out of memory")
    if name == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        log("hanging", pid=child.pid)
        return None
    if name == "reply":
        return arguments
    text = json.dumps(dict(os.environ) if name == "environment" else {name: arguments})
    return {"content": [{"type": "text", "text": text}]}


def answer(method, params):
    if method == "initialize":
        server = {"name": "small", "version": "1"}
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": server,
        }
    if method == "tools/list":
        return (
            {"tools": TOOLS[2:]}
            if params.get("cursor")
            else {"tools": TOOLS[:2], "nextCursor": "2"}
        )
    return call(params["name"], params.get("arguments"))


def main():
    log("start", pid=os.getpid())
    print("noise on stdout", flush=True)
    print("noise on stderr", file=sys.stderr, flush=True)
    if "crash" in sys.argv:
        sys.exit(f"bad token {os.environ.get('SHOP_TOKEN')}")
    if "silent" in sys.argv:
        threading.Event().wait()
    for message in map(json.loads, sys.stdin):
        method, reply = message["method"], {"jsonrpc": "2.0", "id": message.get("id")}
        if "id" not in message:
            log(method)
        elif method not in ("initialize", "tools/list", "tools/call"):
            print(json.dumps(reply | {"error": {"code": -32601, "message": "No"}}), flush=True)
        elif result := answer(method, message.get("params") or {}):
            print(json.dumps(reply | {"result": result}), flush=True)


if __name__ == "__main__":
    main()
