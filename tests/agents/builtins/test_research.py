"""What research may claim, and its use of the PDF tools."""

import threading

import pytest

from agents.builtins.research import links_in, page_of
from tests.harness.model import Step, say, use
from tests.harness.pdfs import pdf_of
from tests.harness.waiting import until


def fetching(*urls):
    return Step(calls=[("web_fetch", {"url": url}) for url in urls])


def test_sources_are_the_links_that_were_opened_and_other_links_are_flagged(api, model, site):
    cited, uncited, broken = site.page("Facts."), site.page("Chatter."), site.page(status=500)
    moved, invented = site.page(status=301, headers={"Location": cited}), f"{cited}-2"
    brief = say(f"See [this]({moved}#part), {cited}/, <{broken}> and {invented}.")
    question = model.script(fetching(moved, uncited, broken), brief)
    result = api.ended(api.start("research", question=question))["result"]
    assert [source["url"] for source in result["sources"]] == [cited]
    assert result["unopened"] == [broken, invented]
    assert result["brief"].endswith(f"never opened, so not checked:\n- {broken}\n- {invented}")


def test_pages_are_fetched_side_by_side_and_a_brief_with_no_links_has_ten_of_them(api, model, site):
    gate = threading.Event()
    urls = [site.page("Words.", kind="text/plain", gate=gate) for _ in range(11)]
    run = api.start("research", question=model.script(fetching(*urls), say("No links.")))
    until(lambda: all(map(site.visits_to, urls[:8])))
    gate.set()
    assert [source["url"] for source in api.ended(run)["result"]["sources"]] == urls[:10]


def test_the_pdf_tools_read_the_last_pdf_fetched_or_the_one_named(api, model, site, stack):
    first, second = (site.page(pdf_of("Cover.", f"The yield was {each} percent.")) for each in (93, 41))
    steps = [use("search_pdf", query="yield"), fetching(first, second), use("search_pdf", query="yield")]
    question = model.script(*steps, use("read_pages", pages=[2], url=first), brief := say("Done."))
    run = api.ended(api.start("research", question=question))
    too_soon, _, _, found, read = brief.requests[0].texts("tool")
    assert "No PDF has been fetched" in too_soon
    assert ("41 percent" in found, "93 percent" in read) == (True, True)
    assert (site.visits_to(first), site.visits_to(second)) == (1, 1)
    until(lambda: not (stack.folder / "home/scratch" / run["id"]).exists())


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("[Tide](https://a.example/Tide_(sea)).", "https://a.example/Tide_(sea)"),
        ("(see **https://a.example/x?y=1**).", "https://a.example/x?y=1"),
        ('[x](https://a.example/x "Title")', "https://a.example/x"),
        ("[https://a.example/x](https://a.example/x)", "https://a.example/x"),
        ("https://a.example/潮。次", "https://a.example/潮"),
        ("https://a.example/x[1][^2].", "https://a.example/x"),
        ("_https://a.example/x_", "https://a.example/x"),
        ("«https://a.example/x»", "https://a.example/x"),
        ("https://a.example/x\u2019s table", "https://a.example/x"),
    ],
)
def test_a_link_is_told_from_the_punctuation_around_it(text, link):
    assert links_in(text) == [link]


def test_an_address_that_was_opened_keeps_an_ending_that_looks_like_punctuation():
    link = "https://a.example/Baker's"
    assert links_in(f"See {link}.", {page_of(link)}) == [link]


def test_the_model_is_told_to_give_the_whole_brief_again_after_a_follow_up(api, model):
    api.ended(api.start("research", question=model.script(brief := say("Done."))))
    assert "give the whole brief again" in brief.requests[0].texts("system")[0]
