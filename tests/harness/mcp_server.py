"""An MCP server: on stdio, or with a port as its argument on streamable HTTP."""

import base64
import os
import sys

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.types import ToolAnnotations

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
READS = ToolAnnotations(read_only_hint=True)

server = MCPServer("test")


@server.tool(annotations=READS)
def own_pid() -> int:
    return os.getpid()


@server.tool(name="chart.of/the day", annotations=READS)
def chart() -> Image:
    return Image(data=PNG, format="png")


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def append(text: str) -> str:
    return f"Appended {text}."


@server.tool(structured_output=False)
async def pad(megabytes: int, context: Context, streamed: bool = False) -> str:
    if streamed:  # over HTTP, the answer is then an event, and otherwise a body
        await context.session.send_progress_notification("pad", 1, related_request_id=context.request_id)
    return "x" * megabytes * 10**6 + "end"


@server.tool()
def die() -> None:
    print("out of memory", file=sys.stderr, flush=True)
    os._exit(1)


@server.tool(annotations=READS)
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
