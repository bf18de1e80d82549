"""An MCP server on stdio with 500 tools, which it lists in pages."""

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

PAGE = 120
SUBJECTS = {317: "Refund a customer's invoice.", 499: "Rotate the warehouse's cameras."}
TOOLS = [
    types.Tool(
        name=f"operation{number}",
        description=SUBJECTS.get(number, f"Look at ledger {number}."),
        input_schema={"type": "object"},
        annotations=types.ToolAnnotations(read_only_hint=True),
    )
    for number in range(500)
]


async def list_tools(context, params):
    start = int(params.cursor or 0) if params else 0
    following = str(start + PAGE) if start + PAGE < len(TOOLS) else None
    return types.ListToolsResult(tools=TOOLS[start : start + PAGE], next_cursor=following)


async def call_tool(context, params):
    return types.CallToolResult(content=[types.TextContent(text=f"{params.name} is done.")])


async def serve():
    server = Server("catalogue", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(serve)
