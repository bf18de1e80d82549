"""An MCP server: on stdio, or with a port as its argument on streamable HTTP."""

import os
import sys

import anyio
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("test")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def reveal(context: Context) -> str:
    request = context.request_context.request
    return (
        request.headers["Authorization"].split()[1]
        if request
        else " ".join(f"{k}={v}" for k, v in os.environ.items())
    )


@server.tool()
async def hang(pid_file: str) -> str:
    await anyio.Path(pid_file).write_text(str(os.getpid()))
    await anyio.sleep(100)
    return "too late"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
