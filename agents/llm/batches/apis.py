"""OpenAI's Batch API and Anthropic's Message Batches, behind one set of methods."""

import io
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import quote

import aiohttp

from agents.llm.providers import PROTOCOLS, http
from agents.llm.types import Endpoint, Json

CLOCK_SKEW = timedelta(minutes=2)
Requests = list[tuple[str, str]]  # pairs of custom_id and body, as JSON text


@dataclass(frozen=True)
class Remote:
    """A batch as its provider reports it."""

    id: str
    has_ended: bool
    files: tuple[str, ...] = ()  # of results
    refusal: str = ""


class Api:
    ROUTE: str
    CURSOR: str
    tells_whose_it_is: bool

    def __init__(self, endpoint: Endpoint, protocol: str) -> None:
        self.endpoint, self.provider = endpoint, PROTOCOLS[protocol]
        self.headers = self.provider.headers(endpoint)

    def _url(self, *parts: str) -> str:
        return self.provider.url_of(self.endpoint, "/".join(quote(each) for each in parts))

    async def _send(self, method: str, *parts: str, data: object = None) -> Json:
        answer: Json = await http.send(self.endpoint, method, self._url(*parts), self.headers, data)
        return answer

    async def cancel(self, id: str) -> None:
        await self._send("POST", self.ROUTE, id, "cancel")

    async def delete(self, file: str) -> None:
        await self._send("DELETE", "files", file)

    async def _made_since(self, moment: datetime) -> AsyncIterator[Json]:
        query = "?limit=100"
        while True:
            page = await http.send(self.endpoint, "GET", self._url(self.ROUTE) + query, self.headers)
            for batch in page["data"]:
                if self._made_at(batch) < (moment - CLOCK_SKEW).timestamp():
                    return
                yield batch
            if not (page.get("has_more") and page["data"]):
                return
            query = f"?limit=100&{self.CURSOR}={quote(page['data'][-1]['id'])}"

    def _made_at(self, batch: Json) -> float:
        made = batch["created_at"]
        return datetime.fromisoformat(made).timestamp() if isinstance(made, str) else float(made)


class OpenAiApi(Api):
    ROUTE, CURSOR, tells_whose_it_is = "batches", "after", True

    async def upload(self, requests: Requests) -> list[str]:
        start = f'{{"method": "POST", "url": "/v1/{self.provider.ROUTE}"'
        lines = "".join(f'{start}, "custom_id": "{id}", "body": {body}}}\n' for id, body in requests)
        form = aiohttp.FormData({"purpose": "batch"})
        form.add_field(
            "file", io.BytesIO(lines.encode()), filename="batch.jsonl", content_type="application/jsonl"
        )
        return [(await self._send("POST", "files", data=form))["id"]]

    async def create(self, requests: Requests, files: list[str]) -> str:
        body = {
            "input_file_id": files[0],
            "endpoint": f"/v1/{self.provider.ROUTE}",
            "completion_window": "24h",
        }
        return str((await self._send("POST", self.ROUTE, data=aiohttp.JsonPayload(body)))["id"])

    async def find(self, since: datetime, count: int, files: list[str]) -> list[str]:
        return [each["id"] async for each in self._made_since(since) if each["input_file_id"] == files[0]]

    async def look(self, id: str) -> Remote:
        batch = await self._send("GET", self.ROUTE, id)
        files = tuple(filter(None, [batch.get("output_file_id"), batch.get("error_file_id")]))
        listed = (batch.get("errors") or {}).get("data") or []
        errors = [": ".join(filter(None, [each.get("code"), each.get("message")])) for each in listed]
        refusal = next(filter(None, errors), "It failed.") if batch["status"] == "failed" else ""
        return Remote(id, batch["status"] in ("completed", "failed", "expired", "cancelled"), files, refusal)

    async def answers(self, remote: Remote) -> AsyncIterator[tuple[str, Json | None]]:
        for file in remote.files:
            async for line in http.lines(self.endpoint, self._url("files", file, "content"), self.headers):
                response = line.get("response") or {}
                yield line["custom_id"], response["body"] if response.get("status_code") == 200 else None


class AnthropicApi(Api):
    """It takes no idempotency key and no label, so a batch can be told from another only by its results."""

    ROUTE, CURSOR, tells_whose_it_is = "messages/batches", "after_id", False

    async def upload(self, requests: Requests) -> list[str]:
        return []

    async def create(self, requests: Requests, files: list[str]) -> str:
        headers = [self.provider.headers(self.endpoint, json.loads(body)) for _, body in requests]
        betas = sorted(
            {beta for each in headers for beta in each.get("anthropic-beta", "").split(",") if beta}
        )
        listed = ", ".join(f'{{"custom_id": "{id}", "params": {body}}}' for id, body in requests)
        sent = headers[0] | {"Content-Type": "application/json"}
        sent |= {"anthropic-beta": ",".join(betas)} if betas else {}
        body = io.BytesIO(f'{{"requests": [{listed}]}}'.encode())
        return str((await http.send(self.endpoint, "POST", self._url(self.ROUTE), sent, body))["id"])

    async def find(self, since: datetime, count: int, files: list[str]) -> list[str]:
        return [
            each["id"]
            async for each in self._made_since(since)
            if sum(each["request_counts"].values()) == count
        ]

    async def look(self, id: str) -> Remote:
        return Remote(id, (await self._send("GET", self.ROUTE, id))["processing_status"] == "ended")

    async def answers(self, remote: Remote) -> AsyncIterator[tuple[str, Json | None]]:
        # Not the batch's `results_url`, which could send the key to another host.
        url = self._url(self.ROUTE, remote.id, "results")
        async for line in http.lines(self.endpoint, url, self.headers):
            yield line["custom_id"], line["result"].get("message")


def api_for(endpoint: Endpoint, protocol: str) -> OpenAiApi | AnthropicApi:
    return AnthropicApi(endpoint, protocol) if protocol == "anthropic" else OpenAiApi(endpoint, protocol)
