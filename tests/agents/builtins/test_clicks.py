"""A request other than GET that a click causes, outside the agent's hosts, is a change."""

import pytest

from tests.harness.model import use
from tests.harness.services import chromium_program
from tests.harness.tracker import counted

CLICK = use("browser_click", name="Cancel it")
SCRIPTS = {
    "fetch": "fetch('TARGET', {method: 'POST'})",
    "beacon": "navigator.sendBeacon('TARGET', 'x')",
    "late": "setTimeout(() => fetch('TARGET', {method: 'POST'}), 700)",
    "leaving": "document.onvisibilitychange = () => navigator.sendBeacon('TARGET', 'x')",
    "kept alive": "onpagehide = () => fetch('TARGET', {method: 'POST', keepalive: true})",
    "submit": "document.forms[0].submit()",
    "worker": "new Worker(URL.createObjectURL(new Blob([`fetch('TARGET', {method: 'POST'})`])))",
}


@pytest.fixture
def target(site):
    chromium_program()
    return site.page("<p>Cancelled.</p>")


def booking(site, target, before="", **page):
    return site.page(f"{before}<form method=POST action='{target}'><button>Cancel it</button></form>", **page)


def test_a_forms_button_is_proposed_and_once_approved_is_reached_again_and_pressed(api, model, site, target):
    reveal = "<button onclick='document.forms[0].hidden = false'>Manage</button><p>Berth 7</p>"
    url = site.page(f"{reveal}<form hidden method=post action='{target}'><button>Cancel it</button></form>")
    run = api.ended(
        api.ask(model.script(use("browser_open", url=url), use("browser_click", name="Manage"), CLICK))
    )
    (proposal,) = api.proposals(run=run["id"])
    assert (counted(run, "proposed"), site.posts[target]) == ({"browser_click": 1}, [])
    assert all(each in proposal["text"] for each in (f"Open {url}", "Click 'Manage'", "Berth 7"))
    assert ("Cancelled." in api.approve(proposal)["result"]["text"], len(site.posts[target])) == (True, 1)


def test_an_approved_click_is_not_made_on_a_page_that_has_changed(api, model, site, target):
    url = booking(site, target, "<p>Berth 7</p>")
    run = api.ended(api.ask(model.script(use("browser_open", url=url), CLICK)))
    booking(site, target, "<p>Berth 8</p>", path=url.removeprefix(site.url))
    action = api.approve(*api.proposals(run=run["id"]))
    assert ("the page has changed" in action["error"]["message"], site.posts[target]) == (True, [])


def test_in_a_chat_what_was_typed_outlasts_the_wait_for_the_clicks_approval(api, model, site, target):
    url = site.page(
        f"<form method=post action='{target}'><input name=why title=Why><button>Cancel it</button></form>"
    )
    turn = api.say(
        chat := api.chat(), model.script(use("browser_type", url=url, fields={"Why": "Fog"}), CLICK)
    )
    for tool in ("browser_type", "browser_click"):
        question = api.question(chat)
        assert (question["tool"], site.posts[target]) == (tool, [])
        api.post(f"questions/{question['id']}/answer/", approve=True)
    api.ended(turn)
    assert [body for _, body in site.posts[target]] == [b"why=Fog"]


@pytest.mark.parametrize("right", ["hosts", "grants"])
def test_hosts_and_a_grant_let_it_through(api, model, site, target, right):
    given = {"hosts": [site.host], "grants": [{"tool": "browser_click", "at_most": 1}]}[right]
    prompt = model.script(use("browser_open", url=booking(site, target)), CLICK)
    assert "Cancelled." in api.results(api.ask(prompt, agent=api.agent(**{right: given})))[1]


def test_no_script_sends_it_unasked(api, model, site):
    chromium_program()
    targets = {name: site.page("Done.") for name in SCRIPTS}
    page = "".join(
        f'<button onclick="{script.replace("TARGET", targets[name])}">{name}</button>'
        for name, script in SCRIPTS.items()
    )
    url = site.page(f"{page}<form method=post action='{targets['submit']}'></form>")
    clicks = [use("browser_click", name=name) for name in SCRIPTS]
    steps = (
        use("browser_open", url=url),
        *clicks,
        use("browser_open", url=f"{url}#again"),
        use("browser_screenshot"),
    )
    results = api.results(api.ask(model.script(*steps)))
    assert [name for name, target in targets.items() if site.posts[target]] == []
    assert f"POST to 127.0.0.1{targets['fetch'].removeprefix(site.url)}. If the click is meant" in results[1]


def test_a_click_whose_request_was_held_back_can_be_proposed(api, model, site, target):
    url = site.page(
        f"<button onclick=\"this.remove(); fetch('{target}', {{method: 'POST'}})\">Cancel it</button>"
    )
    steps = use("browser_open", url=url), CLICK, use("browser_click", name="Cancel it", send=True)
    (proposal,) = api.proposals(run=api.ended(api.ask(model.script(*steps)))["id"])
    assert site.posts[target] == []
    assert (api.approve(proposal)["error"], len(site.posts[target])) == (None, 1)


def test_a_page_may_load_its_content_by_post_but_may_not_submit_a_form(api, model, site, target):
    data = site.page("High water at six.", kind="text/plain")
    load = (
        f"fetch('{data}', {{method: 'POST'}}).then((it) => it.text()).then((text) => out.textContent = text)"
    )
    url = site.page(
        f"<p id=out></p><form method=post action='{target}'></form>"
        f"<script>{load}.then(() => document.forms[0].submit())</script>"
    )
    (opened,) = api.results(api.ask(model.script(use("browser_open", url=url))))
    assert ("High water at six." in opened, site.posts[target]) == (True, [])


def test_clicks_count_among_the_links_of_a_run_with_private_text(api, model, site, target):
    url = site.page(
        "".join(f"<button onclick=\"fetch('{target}'); this.remove()\">{n}</button>" for n in range(8))
    )
    clicks = [use("browser_click", name=str(n)) for n in range(8)]
    api.ended(api.ask(model.script(use("list_files"), use("browser_open", url=url), *clicks)))
    assert site.visits_to(target) == 6


def test_a_link_out_of_the_hosts_is_left_to_be_opened_and_counted(api, model, site, target):
    url = site.page("<a href='https://elsewhere.invalid/a'>Cancel it</a>")
    prompt = model.script(use("browser_open", url=url), CLICK)
    _, clicked = api.results(api.ask(prompt, agent=api.agent(hosts=[site.host])))
    assert all(each in clicked for each in (f"Address: {url}", "browser_open", "https://elsewhere.invalid/a"))


def test_an_approved_click_on_one_of_several_buttons_is_shown_and_checked_by_its_row(
    api, model, site, target
):
    def bookings(*days, **page):
        button = f"<button onclick=\"fetch('{target}', {{method: 'POST'}})\">Cancel it</button>"
        return site.page("".join(f"<p>{day}</p>{button}" for day in days), **page)

    clicks = [use("browser_click", name="Cancel it", nth=2, send=send) for send in (False, True)]
    run = api.ended(api.ask(model.script(use("browser_open", url=(url := bookings("Fri", "Sat"))), *clicks)))
    (proposal,) = api.proposals(run=run["id"])
    assert proposal["text"].endswith('- paragraph: Sat\n- button "Cancel it"  <-- this one')
    bookings("Thu", "Fri", "Sat", path=url.removeprefix(site.url))
    assert ("the page has changed" in api.approve(proposal)["error"]["message"], site.posts[target]) == (
        True,
        [],
    )
