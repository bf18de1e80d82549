"""A page's article is sent without what surrounds it, and other kinds of page lose nothing."""

import json
import re

import pytest

from agents.builtins.web import search
from agents.tools.registry import ToolError
from jobs.conf import conf
from tests.harness.reading import Reader
from tests.harness.site import Site

DECLARED = "<meta property=og:type content=article>"
STORY = "".join(
    f"<p>On day {day} the water rose again, and the town moved its boats further up the quay.</p>"
    for day in range(30)
)
COMMENTS = "<section id=comments class=comments>{}</section>".format(
    "".join(f"<p>Reader {n} thinks that <a href=/who/{n}>the council</a> is to BLAME.</p>" for n in range(9))
)


@pytest.fixture
def site(tmp_path):
    with Site() as site:
        conf.private_hosts, conf.home = {("127.0.0.1", site.port)}, tmp_path
        conf.chromium = "no-such-browser"
        yield site


def page(body=STORY, head=DECLARED):
    article = f"<article><h1>Flood</h1>{body}</article>"
    return f"<html><head><title>Flood</title>{head}</head><body><main>{article}{COMMENTS}</main>"


def fetch(url, **how):
    return Reader().use("web_fetch", url=url, **how).text


@pytest.mark.parametrize("head", [DECLARED, ""], ids=["declared", "only marked up"])
def test_an_article_keeps_its_tables_lists_and_links_and_says_how_to_get_the_rest(site, head):
    table = "<table><tr><th>Pier<th>Day<th>Fare<tr><td colspan=2>Closed<td>NINE</table>"
    url, reader = site.page(page(f"{STORY}{table}<ul><li><a href=/map>Map</a></ul>{STORY}", head)), Reader()
    text = reader.use("web_fetch", url=url).text
    assert all(each in text for each in ("On day 29", "NINE |", f"[Map]({site.url}/map)", "whole=true"))
    given = reader.call.provenance.addresses
    assert ("BLAME" in text, f"{site.url}/map" in given, f"{site.url}/who/1" in given) == (False, True, False)
    assert reader.use("web_fetch", url=url, whole=True).text.count("BLAME") == 9
    assert f"{site.url}/who/1" in reader.call.provenance.addresses


def test_find_and_a_fragment_reach_beyond_the_article(site):
    url = site.page(page())
    assert ("Reader 8" in fetch(url, find="Reader 3"), "Reader 8" in fetch(f"{url}#comments")) == (True, True)


@pytest.mark.parametrize("whole", [False, True])
def test_the_parts_of_a_long_article_join_up(site, whole):
    url, reader = site.page(page(f"{STORY}<p>{'The long night went on and on. ' * 80}</p>")), Reader(room=900)
    parts = [reader.use("web_fetch", url=url, whole=whole).text]
    while onward := re.search(r"offset (\d+)( and whole)?", parts[-1]):
        parts.append(reader.use("web_fetch", url=url, offset=int(onward[1]), whole=bool(onward[2])).text)
    text = "".join(re.search(r"Flood\n\n(.*)\n</untrusted", each, re.DOTALL)[1] for each in parts)
    assert re.findall(r"On day (\d+)", text) == list(map(str, range(30)))
    assert (text.count("night"), text.count("BLAME")) == (80, 9 * whole)


@pytest.mark.parametrize(
    "markup",
    [
        page(f"{STORY}<pre>pump --on</pre>"),
        page(
            head=DECLARED + '<script type="application/ld+json">{"@type": "DiscussionForumPosting"}</script>'
        ),
        page("".join(f"<p><a href=/{n}>A long story about the flood on day {n}</a></p>" for n in range(30))),
        page("<p>Does anyone know why the water rose?</p>"),
        f"<html><body><h1>Thread</h1><article>{STORY}</article><article>{STORY}</article>{COMMENTS}",
    ],
    ids=["manual", "forum", "links", "a question", "posts"],
)
def test_other_pages_are_sent_whole(site, markup):
    text = fetch(site.page(markup))
    assert (text.count("BLAME"), "whole=true" in text) == (9, False)


@pytest.mark.parametrize(
    ("head", "dates"),
    [
        ("<meta property=article:published_time content=2031-03-04T09:00:00Z>", " (published 2031-03-04)"),
        ("<meta name=citation_publication_date content=2031/03/04>", " (published 2031-03-04)"),
        (
            '<script type="application/ld+json">'
            '{"dateModified":"2031-03-06","datePublished":"2031-03-04"}</script>',
            " (published 2031-03-04, updated 2031-03-06)",
        ),
        ("<meta name=date content=soon>", ""),
    ],
)
def test_a_page_comes_with_the_dates_that_it_states(site, head, dates):
    assert f"Title: Pier{dates}\n" in fetch(site.page(f"<html><title>Pier</title>{head}<p>Built 1999-01-02."))


@pytest.mark.parametrize("field", ["publishedDate", "published_date", "page_age"])
def test_a_search_result_comes_with_its_date(site, monkeypatch, field):
    result = {
        "title": "Pier",
        "url": "https://quay.example/",
        "content": "Shut.",
        field: "2031-03-04T09:00:00",
    }
    site.page(json.dumps({"results": [result]}), path="/dated/search")
    monkeypatch.setattr(
        search, "search_provider", lambda: search.SearchProvider(name="searxng", url=f"{site.url}/dated")
    )
    assert "https://quay.example/\n2031-03-04\nShut." in Reader().use("web_search", query="pier")


def test_noscript_is_read_when_it_is_all_there_is_unless_it_only_asks_for_scripts(site):
    shell = "<html><body><script>app()</script><noscript><p>{}</p></noscript>".format
    assert "The ferry leaves at nine." in fetch(site.page(shell("The ferry leaves at nine.")))
    assert "Old browser" not in fetch(site.page(shell("Old browser") + STORY))
    with pytest.raises(ToolError, match="needs JavaScript"):
        fetch(site.page(shell("Please enable JavaScript.")))
