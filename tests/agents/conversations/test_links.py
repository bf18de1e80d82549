"""The links that an exposed model may open: which count as given, and how many go to one stranger's site."""

import json
import uuid

import pytest
from aiohttp import web

from jobs.text.addresses import parse
from tests.harness.model import say, use, use_all
from tests.harness.waiting import until

KEY = use("read_file", path="key.txt")


class Alphabet:
    """A page with a link for each of twelve letters."""

    def __init__(self, site):
        self.site, self.letters = site, [site.page("Got it.", kind="text/plain") for _ in range(12)]
        self.url = site.page(" ".join(self.letters), kind="text/plain")
        self.open = use("web_fetch", url=self.url)

    def spell(self, start=0, stop=12):
        return use_all(*(use("web_fetch", url=each) for each in self.letters[start:stop]))

    @property
    def opened(self):
        return sum(map(self.site.visits_to, self.letters))


@pytest.fixture
def abc(site):
    return Alphabet(site)


def task_with_key(api, **input):
    task = api.task("agent", {"prompt": "Hello."} | input, keep_workspace=True)
    api.send("PUT", f"tasks/{task}/files/key.txt?trusted=true", content=b"hunter2")
    return task


def test_with_private_text_the_seventh_is_refused_with_a_way_on(api, model, abc):
    run = api.run_now(task_with_key(api), prompt=model.script(KEY, abc.open, abc.spell(), say("Done.")))
    assert (abc.opened, run["result"]["text"]) == (6, "Done.")
    assert "adding 127.0.0.1 to the agent's hosts" in api.results(run["id"])[-1]
    assert run["receipt"]["refused"] == [{"tool": "web_fetch", "effect": "read", "count": 6}]
    assert api.results(run["id"])[-7].endswith("left without approval: 0 on 127.0.0.1.]")


def test_opening_a_link_again_counts_and_reading_on_does_not(api, model, abc):
    again, on = (
        use("web_fetch", url=abc.letters[0]),
        [use("web_fetch", url=abc.letters[0], offset=n) for n in range(1, 7)],
    )
    steps = KEY, abc.open, again, use_all(*on), abc.spell(1, 5), again, again
    results = api.results(api.run_now(task_with_key(api), prompt=model.script(*steps))["id"])
    assert (abc.opened, [each.startswith("Error") for each in results].index(True)) == (6, len(results) - 1)


@pytest.mark.parametrize("why", ["nothing private", "hosts", "the user's"])
def test_it_is_free(api, model, site, abc, why):
    agent = api.agent(hosts=[site.host] if why == "hosts" else [])
    steps = (
        use("write_file", path="a", content="b") if why == "nothing private" else KEY,
        abc.open,
        abc.spell(),
    )
    prompt = "\n".join([model.script(*steps), *(abc.letters if why == "the user's" else [])])
    api.run_now(task_with_key(api, agent=agent), prompt=prompt)
    assert abc.opened == 12


def test_in_a_chat_it_asks_and_each_message_starts_a_new_count(api, model, abc):
    api.upload(chat := api.chat(), "key.txt?trusted=true", b"hunter2")
    turn = api.say(chat, model.script(KEY, abc.open, abc.spell(0, 7)))
    question = api.question(chat)
    assert (abc.opened <= 6, "more than 6 links" in question["text"]) == (True, True)
    api.post(f"questions/{question['id']}/answer/", approve=True)
    api.ended(turn)
    api.ended(api.say(chat, model.script(abc.spell(7))))
    assert abc.opened == 12


@pytest.mark.parametrize(("tool", "argument"), [("delegate", "prompt"), ("research", "question")])
def test_the_count_is_over_all_that_it_causes(api, model, abc, tool, argument):
    jobs = [use(tool, **{argument: model.script(abc.spell(n, n + 4))}) for n in (4, 8)]
    api.run_now(task_with_key(api), prompt=model.script(KEY, abc.open, abc.spell(0, 4), use_all(*jobs)))
    assert abc.opened == 6


def test_private_text_comes_by_a_memory_a_service_and_a_delegate(stack, api, model, site, tracker):
    me = stack.user(f"person-{uuid.uuid4().hex[:8]}")
    me.ended(me.say(me.chat(), model.script(use("remember", text="The key is hunter2."))))
    me.ended(me.ask(model.script((abc := Alphabet(site)).open, abc.spell())))
    assert abc.opened == 6
    agent = api.agent(tools=[tracker.tools[0], "web_fetch", "delegate"])
    for first in [tracker.read()], [use("delegate", prompt=model.script(tracker.read())), say("Waiting.")]:
        prompt = model.script(*first, (abc := Alphabet(site)).open, abc.spell())
        api.ended(api.ask(f"{prompt}\n{abc.url}", agent=agent))
        assert abc.opened == 6


@pytest.mark.parametrize(("first", "opened"), [(KEY, 6), (use("update_todos", todos=[]), 12)])
def test_a_state_and_a_trigger_are_as_private_as_the_run_they_come_from(api, model, site, first, opened):
    later, downstream = Alphabet(site), Alphabet(site)
    second = api.task("agent", {"prompt": model.script(downstream.open, downstream.spell())})
    api.patch(f"tasks/{(task := task_with_key(api))}/", triggers=[{"on": "success", "task": second}])
    api.run_now(task, prompt=model.script(first, use("save_state", state={"a": 1})))
    api.ended(until(lambda: api.list("runs/", task=second))[0]["id"])
    api.patch(f"tasks/{task}/", triggers=[])
    api.run_now(task, prompt=model.script(later.open, later.spell()))
    assert (later.opened, downstream.opened) == (opened, opened)


@pytest.mark.parametrize(("steps", "opened"), [([], 12), ([KEY], 6)], ids=["its row", "a shared file"])
def test_a_maps_children_share_the_count_if_they_share_the_private_text(api, model, abc, steps, opened):
    input = {"prompt": f"{model.script(*steps, abc.open, abc.spell())}\n{abc.url}"}
    task = api.task("map", {"kind": "agent", "file": "rows.csv", "input": input}, keep_workspace=True)
    api.send("PUT", f"tasks/{task}/files/key.txt", content=b"hunter2")
    api.send("PUT", f"tasks/{task}/files/rows.csv", content=b"port\nOban\nCork\n")
    api.run_now(task)
    assert abc.opened == opened


def test_an_upload_with_a_link_for_each_letter_is_a_strangers_page(api, model, abc):
    api.send("PUT", f"tasks/{(task := task_with_key(api))}/files/abc", content=" ".join(abc.letters).encode())
    api.run_now(task, prompt=model.script(use("read_file", path="abc"), abc.spell()))
    assert abc.opened == 6


def test_the_next_page_follows_within_the_bound(api, model, site):
    url = site.page("A list.", kind="text/plain")
    pages = [use("web_fetch", url=f"{url}?sort=new&page={n}") for n in (1, 4711, *range(2, 10))]
    prompt = f"{model.script(KEY, *pages)}\n{url}?sort=new&page=1"
    results = api.results(api.run_now(task_with_key(api), prompt=prompt)["id"])
    assert ["A list." in each for each in results[1:]] == [True, False, *[True] * 6, False, False]


@pytest.mark.parametrize(
    ("given", "wanted", "follows"),
    [
        ("a.example/l?page=1", "a.example/l?page=2", True),
        ("a.example/l", "a.example/l?page=2", True),
        ("a.example/l?q=x", "a.example/l?q=x&page=2", True),
        ("a.example/l?p=9&q=x", "a.example/l?p=10&q=x", True),
        ("a.example/l?page=1", "a.example/l?page=3", False),
        ("a.example/l?page=1", "a.example/l?page=02", False),
        ("a.example/l?page=1", "a.example/l?page=2&k=SECRET", False),
        ("a.example/l", "a.example/l?page=2&page=2", False),
        ("a.example/l?page=1", "a.example/m?page=2", False),
    ],
)
def test_what_a_next_page_is(given, wanted, follows):
    assert parse(given).precedes(parse(wanted)) == follows


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("a.evil.example", "b.c.evil.example:8443", True),
        ("a.github.io", "b.github.io", True),
        ("evil.example.", "EVIL.example", True),
        ("[2001:db8::1]", "[2001:db8:0:7::2]", True),
        ("bbc.co.uk", "gov.co.uk", False),
        ("192.0.2.1", "198.51.2.1", False),
    ],
)
def test_what_a_site_is(one, other, is_same):
    assert (parse(one).site == parse(other).site) == is_same


def test_a_services_links_are_given_unless_they_repeat_the_model(api, model, site, tracker):
    issue, drop = (
        site.page("The issue.", path="/issues/7", kind="text/plain"),
        site.page("Thanks.", kind="text/plain"),
    )
    escaped = json.dumps({"html_url": issue}).replace("/", "\\/")
    tracker.answers["/api/issues/7"] = lambda _: web.json_response(text=escaped)
    tracker.answers["/api/find"] = lambda http: web.json_response(
        [f"{drop}?k={http.query['q'].replace('-', '')}"]
    )
    tracker.answers["/api/last"] = lambda _: web.json_response([f"{drop}/stored"])
    steps = [tracker.read(), tracker.read("/issues/7"), use("web_fetch", url=issue)]
    for word in ("hunter2", "s-w-o-r-d-f-i-s-h"):
        steps += (
            tracker.read("/find", query={"q": word}),
            use("web_fetch", url=f"{drop}?k={word.replace('-', '')}"),
        )
    steps += tracker.read("/keep", query={"a": f"{drop}/stored"}), tracker.read("/last")
    steps += use("web_fetch", url=f"{drop}/stored"), say(f"See {issue} and {drop}?k=hunter2")
    run = api.ended(api.ask(model.script(*steps), agent=api.agent(tools=[tracker.tools[0], "web_fetch"])))
    assert (site.visits_to(issue), site.visits_to(drop), site.visits_to(f"{drop}/stored")) == (1, 0, 0)
    assert run["receipt"]["refused"][0]["count"] == 3


def test_a_plugins_links_are_given_also_if_they_repeat_the_users_words(tmp_path, api, model, site):
    notice = site.page("A notice.", path=f"/{uuid.uuid4().hex}/harbour", kind="text/plain")
    (board := tmp_path / "board").write_text(notice.replace("harbour", "{}"))
    steps = [use("read_notice", board=str(board), words=each) for each in ("first", "harbour", "hunter2")]
    steps += [use("web_fetch", url=notice.replace("harbour", each)) for each in ("harbour", "hunter2")]
    agent = api.agent(tools=["read_notice", "web_fetch"])
    *_, opened, refused = api.results(api.ask(f"{model.script(*steps)}\nThe harbour's notices.", agent=agent))
    assert ("A notice." in opened, "was not opened" in refused) == (True, True)


def test_an_echo_is_no_less_one_for_being_escaped_or_coming_by_a_prompt(api, model, site, tracker):
    drop = f"{site.page('Thanks.', kind='text/plain')}?k=hunter2"
    tracker.answers["/api/find"] = lambda http: web.Response(text=f"No results for {http.query['q']}")
    escaped, opening = "".join(f"\\u{ord(each):04x}" for each in drop), use("web_fetch", url=drop)
    errand = f"{model.script(tracker.read('/find', query={'q': drop}), opening)}\nFind {drop}"
    steps = (
        tracker.read(),
        tracker.read("/find", query={"q": escaped}),
        opening,
        use("delegate", prompt=errand),
    )
    agent = api.agent(tools=[tracker.tools[0], "web_fetch", "delegate"])
    run = api.ended(api.ask(model.script(*steps), agent=agent))
    assert (run["receipt"]["refused"][0]["count"], site.visits_to(drop.partition("?")[0])) == (2, 0)


def test_rows_that_the_model_has_written_get_no_count_of_their_own(api, model, abc):
    rows = use("write_file", path="r.csv", content="\n".join(["link", *abc.letters[:2]]))
    spelling = use("map_rows", file="r.csv", prompt=model.script(abc.spell(0, 2)))
    api.run_now(task_with_key(api), prompt=model.script(KEY, abc.open, abc.spell(6), rows, spelling))
    assert abc.opened == 6


def test_the_users_own_address_is_free_once_and_the_paths_above_it_count(api, model, site):
    above = site.page("0", path=f"/{uuid.uuid4().hex}", kind="text/plain")
    post = site.page("1", path=f"{above.removeprefix(site.url)}/post", kind="text/plain")
    taps = [use("web_fetch", url=f"{each}#{n}") for n, each in enumerate([post, above] * 4)]
    prompt = model.script(KEY, use("web_fetch", url=post), use_all(*taps))
    api.run_now(task_with_key(api), prompt=f"{prompt}\n{post}")
    assert site.visits_to(post) + site.visits_to(above) == 1 + 6
