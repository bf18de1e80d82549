"""An MCP server on stdio, written without the SDK, which notes each call in a file and then misbehaves."""

import json
import sys
from pathlib import Path

TOOLS = [
    {"name": "act", "inputSchema": {"type": "object"}},
    {"name": "unrelated", "inputSchema": "not a schema"},
]


def answer(method, params):
    if method == "initialize":
        about = {"name": "faulty", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        }
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "No such method"}}
    with Path(params["arguments"]["calls"]).open("a") as calls:
        calls.write("x")
    if params["name"] == "die":
        sys.exit(1)
    return {
        "act": {"result": {"content": [{"type": "text", "text": "Done."}]}},
        "garble": {"result": {"content": "not a list"}},
        "crash": {"error": {"code": -32603, "message": "Internal error"}},
        "refuse": {"error": {"code": -32602, "message": "Wrong arguments"}},
        "hang": None,
    }[params["name"]]


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request and (reply := answer(request["method"], request.get("params"))):
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
