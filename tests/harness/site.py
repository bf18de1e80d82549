import asyncio
import uuid
from collections import defaultdict

from aiohttp import web

from tests.harness.serving import Server


def article(title, sentence):
    text = f"<p>{sentence} This paragraph goes on, so that it is long enough to be the main text.</p>" * 3
    return (
        f"<!doctype html><html><head><title>{title}</title><script>track()</script></head><body>"
        f"<nav><a href='/'>Home</a> <a href='/shop'>Shop</a></nav><article><h1>{title}</h1>{text}</article>"
        "<footer>Cookie settings</footer></body></html>"
    )


class Site(Server):
    """A web site that is also a SearXNG, which finds the pages that have been given a `found_by`."""

    def __init__(self):
        self.pages, self.findings, self.visits, self.posts = {}, {}, [], defaultdict(list)
        self.unchanged = 0  # conditional requests that were answered 304

    def page(
        self, body="", *, path=None, kind="text/html; charset=utf-8", found_by=None, gate=None, **answer
    ):
        path = path or f"/{uuid.uuid4().hex}"
        headers = {"Content-Type": kind} | answer.pop("headers", {})
        content = body.encode() if isinstance(body, str) else body
        self.pages[path] = gate, {"body": content, "headers": headers, **answer}
        if found_by:
            self.findings[found_by] = [{"url": self.url + path, "title": found_by, "content": "A snippet."}]
        return self.url + path

    def visits_to(self, url):
        return self.visits.count(url.removeprefix(self.url))

    async def handle(self, http):
        self.visits.append(http.path)
        if http.path == "/search" and http.query["format"] == "json":
            return web.json_response({"results": self.findings.get(http.query["q"], [])})
        if http.method == "POST":
            self.posts[self.url + http.path].append((dict(http.headers), await http.read()))
        gate, answer = self.pages.get(http.path, (None, {"status": 404}))
        while gate and not gate.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        if (tag := http.headers.get("If-None-Match")) and tag == answer.get("headers", {}).get("ETag"):
            self.unchanged += 1
            return web.Response(status=304)
        return web.Response(**answer)
