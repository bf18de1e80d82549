"""The official clients of MCP and of OpenAI's API, aimed at Nightcrew."""

import asyncio
import contextlib
import http.client
import json
from urllib.parse import urlsplit

import httpx2

MCP_HEADERS = {"Accept": "application/json, text/event-stream"}


def token_in(api):
    return api.http.headers["Authorization"].split()[1]


def programs_token(api):
    """What an MCP client is given."""
    return api.post("tokens/", scopes=["read", "run"])["secret"]


def openai_client(url, token, **options):
    import openai

    http_client = httpx2.Client(trust_env=False, **options)
    return openai.OpenAI(base_url=f"{url}/v1", api_key=token, http_client=http_client, timeout=120)


def said(role, content, **more):
    return {"role": role, "content": content, **more}


class Chat:
    """Keeps the history, as a chat application does."""

    def __init__(self, client, *history, agent="default"):
        self.client, self.history, self.agent = client, list(history), agent

    def say(self, content, stream=False, **options):
        from openai.types.chat import ChatCompletion

        messages = [*self.history, said("user", content)]
        create = self.client.chat.completions.with_raw_response.create
        response = create(model=self.agent, messages=messages, stream=stream, **options)
        self.id, self.run = response.headers["Nightcrew-Conversation"], response.headers["Nightcrew-Run"]
        if stream:
            text = "".join(chunk.choices[0].delta.content or "" for chunk in response.parse())
        else:
            self.completion = ChatCompletion.model_validate(response.http_response.json())
            text = self.completion.choices[0].message.content
        self.history = [*messages, said("assistant", text)]
        return text


@contextlib.contextmanager
def hanging_up(url, token, prompt, stream):
    """Ask for a completion, and close the socket at the end of the block."""
    body = json.dumps(
        {"model": "default", "messages": [{"role": "user", "content": prompt}], "stream": stream}
    )
    headers, address = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}, urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
        connection.request("POST", f"{address.path}/v1/chat/completions", body, headers)
        yield


def tool_call(tool, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }


class McpClient:
    """Each call has a connection of its own. The SDK checks each result against its tool's output schema."""

    def __init__(self, url, token, mode="auto", **options):
        self.url, self.mode = f"{url}/mcp", mode
        self.options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 120}
        self.options |= options

    @contextlib.asynccontextmanager
    async def connected(self):
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        async with (
            httpx2.AsyncClient(**self.options) as http,
            Client(streamable_http_client(self.url, http_client=http), mode=self.mode) as client,
        ):
            yield client

    def using(self, work):
        async def connect_and_work():
            async with self.connected() as client:
                return await work(client)

        return asyncio.run(connect_and_work())

    def result(self, tool, /, **arguments):
        return self.using(lambda client: client.call_tool(tool, arguments))

    def call(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text

    def ended(self, run):
        while not (found := self.call("get_run", id=run["id"], wait=60))["finished_at"]:
            pass
        return found

    def post(self, message, **headers):
        """A bare request, for what the SDK's client would not send."""
        with httpx2.Client(**self.options) as http:
            return http.post(self.url, json=message, headers=MCP_HEADERS | headers)
