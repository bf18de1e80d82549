import asyncio
import gzip
import threading

import aiohttp
import pytest

from agents.tools.registry import ToolError
from agents.tools.web import web_fetch, web_search
from jobs import fetching
from tests.harness.site import Site, article


@pytest.fixture
def site(settings):
    with Site() as site:
        settings.PRIVATE_HOSTS = {("127.0.0.1", site.port)}
        settings.SEARCH, settings.SEARCH_URL = "searxng", site.url
        yield site


def fetch(url):
    return asyncio.run(web_fetch(None, url))


def test_a_page_is_read_as_its_main_text_in_markdown(site):
    url = site.page(article("Tides", "See <a href='/table'>the <b>table</b></a>."))
    output = fetch(site.page(status=302, headers={"Location": url.removeprefix(site.url)}))
    assert output.facts == {"page": {"url": url, "title": "Tides"}}
    assert "# Tides" in output.text
    assert f"({site.url}/table)" in output.text
    assert not any(noise in output.text for noise in ("track()", "Shop", "Cookie"))


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (article("Straße", "Grüße aus Köln.").encode("cp1252"), "text/html; charset=windows-1252"),
        (article("Straße", "Grüße aus Köln.").encode(), "application/octet-stream"),
        ("<p>Grüße aus Köln.</p>".encode(), "text/html"),
        ("Grüße aus Köln.".encode("utf-16"), "text/plain"),
        ('{"text": "Grüße aus Köln."}'.encode(), "application/json; charset=nonsense"),
    ],
    ids=["cp1252", "wrong type", "fragment", "utf-16", "unknown charset"],
)
def test_pages_are_read_as_sites_serve_them(site, body, kind):
    assert "Grüße aus Köln." in fetch(site.page(body, kind=kind)).text


def test_no_spelling_of_an_unlisted_private_host_is_reached(site):
    with Site() as unlisted:
        hosts = ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "127.1", "2130706433"]
        urls = [f"http://{host}:{unlisted.port}/" for host in hosts]
        for url in [*urls, site.page(status=307, headers={"Location": urls[0]})]:
            with pytest.raises(ToolError, match=r"NIGHTCREW_PRIVATE_HOSTS|canonical"):
                fetch(url)
        assert unlisted.visits == []


def test_a_private_host_can_be_listed_by_name(site, settings):
    settings.PRIVATE_HOSTS = {("localhost", site.port)}
    assert "Words." in fetch(site.page("Words.", kind="text/plain").replace("127.0.0.1", "localhost")).text


def test_what_cannot_be_read_is_refused_with_the_reason(site, monkeypatch):
    monkeypatch.setattr(fetching, "TIMEOUT", aiohttp.ClientTimeout(total=1))
    reasons = {
        "file:///etc/hostname": "not an http",
        site.page(status=302, headers={"Location": "file:///etc/hostname"}): "not an http",
        site.page(status=302, path="/loop", headers={"Location": "/loop"}): "redirects more than",
        site.page(status=503): "HTTP 503",
        site.page(b"\x89PNG\0", kind="image/png"): "not text",
        site.page("<html><body><script>app()</script></body></html>"): "JavaScript",
        site.page(gate=threading.Event()): "took more than 1 s",
    }
    for url, reason in reasons.items():
        with pytest.raises(ToolError, match=reason):
            fetch(url)


def test_the_size_limit_counts_bytes_after_decompression(site):
    url = site.page(
        gzip.compress(b"word " * 10_000_000), kind="text/plain", headers={"Content-Encoding": "gzip"}
    )
    assert len(asyncio.run(fetching.fetch(url)).body) == fetching.MAX_BYTES
    assert fetch(url).text.endswith("The rest is left out.]")


def test_a_query_reaches_searxng_as_it_was_written(site):
    url = site.page(found_by="a&b=c #ü")
    assert url in asyncio.run(web_search(None, "a&b=c #ü"))


def test_a_search_that_cannot_work_says_what_to_set(site, settings):
    site.page(status=403, path="/closed/search")
    settings.SEARCH_URL = f"{site.url}/closed/"
    with pytest.raises(ToolError, match=r"search\.formats"):
        asyncio.run(web_search(None, "query"))
    settings.SEARCH = ""
    with pytest.raises(ToolError, match="NIGHTCREW_SEARCH"):
        asyncio.run(web_search(None, "query"))
