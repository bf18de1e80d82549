import asyncio
import json

import pytest
from django.core.exceptions import ValidationError

from agents.builtins.web.search import Hit, search
from agents.models import SearchProvider
from agents.tools.registry import ToolError
from jobs.conf import conf
from tests.harness.site import Site

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def site():
    with Site() as site:
        conf.search, conf.search_url, conf.search_key = "searxng", site.url, "KEY"
        yield site


def test_a_query_reaches_searxng_as_it_was_written(site):
    url = site.page(found_by="a&b=c #ü")
    assert [hit.url for hit in asyncio.run(search("a&b=c #ü"))] == [url]


def test_the_admins_provider_wins_and_is_read_afresh(site):
    result = {"title": "Tides &amp; <strong>more</strong>", "url": "https://example.com/"}
    site.page(
        json.dumps({"web": {"results": [result | {"description": "Brave's."}]}}), path="/res/v1/web/search"
    )
    tavily = site.page(json.dumps({"results": [result | {"content": "Tavily's."}]}), path="/tavily/search")
    for name, url in [("brave", site.url), ("tavily", f"{site.url}/tavily")]:
        SearchProvider.objects.all().delete()
        SearchProvider.objects.create(name=name, url=url, key="STORED")
        assert asyncio.run(search("tides")) == [Hit("Tides & more", result["url"], f"{name.title()}'s.")]
    ((headers, body),) = site.posts[tavily]
    assert (headers["Authorization"], json.loads(body)["query"]) == ("Bearer STORED", "tides")


@pytest.mark.parametrize(
    ("name", "longest", "told"),
    [
        ("brave", "é" * 400, "401 characters, and Brave takes 400"),
        ("brave", "a " * 50, "51 words, and Brave takes 50"),
        ("tavily", "a " * 200, "401 characters, and Tavily takes 400"),
    ],
    ids=["characters", "words", "tavily"],
)
def test_a_query_that_the_provider_would_refuse_is_sent_back_with_the_limit(site, name, longest, told):
    site.page(
        json.dumps({"results": []}), path="/own/res/v1/web/search" if name == "brave" else "/own/search"
    )
    SearchProvider.objects.create(name=name, url=f"{site.url}/own", key="STORED")
    assert asyncio.run(search(longest)) == []
    with pytest.raises(ToolError, match=told):
        asyncio.run(search(longest + "b"))


def test_a_key_does_not_follow_a_change_of_provider():
    provider = SearchProvider.objects.create(name="brave", key="STORED")
    provider.name = "tavily"
    with pytest.raises(ValidationError, match="API key"):
        provider.clean()


def test_a_search_that_cannot_work_says_what_to_set(site):
    site.page(status=403, path="/closed/search")
    conf.search_url = f"{site.url}/closed/"
    with pytest.raises(ToolError, match=r"search\.formats"):
        asyncio.run(search("query"))
    conf.search = ""
    with pytest.raises(ToolError, match="NIGHTCREW_SEARCH"):
        asyncio.run(search("query"))
