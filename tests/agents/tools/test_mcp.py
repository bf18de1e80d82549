from itertools import product

import psutil
import pytest
from aiohttp import web

from agents.tools.mcp import name_for
from agents.tools.registry import NAME
from tests.harness.mcp_setup import CATALOGUE, OURS, RICH, TIME_SERVER, ours_over_http, register
from tests.harness.model import say, use, use_all
from tests.harness.serving import Server
from tests.harness.waiting import free_port, until


def play(api, model, server, *calls):
    """Return the results, and the request that brought them to the model."""
    step = use_all(*(use(name_for(server, tool), **arguments) for tool, arguments in calls))
    prompt = model.script(step, after := say("Done."))
    return api.results(api.ask(prompt, agent=api.agent(tools=[f"{server}/*"]))), after.requests[0]


def test_names_are_valid_and_unique():
    words = ["".join(letters) for count in (1, 2, 3, 4) for letters in product("a_.", repeat=count)]
    pairs = list(product(words, [*words, "é", "a" * 70, "a" * 71]))
    names = {name_for(*pair) for pair in pairs}
    assert (len(names), all(map(NAME.fullmatch, names))) == (len(pairs), True)


def test_the_real_time_server_is_an_agents_tool(api, model):
    server = register(api, argv=TIME_SERVER, effects={"*": "read"})
    asked = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    (good, bad), _ = play(api, model, server, ("convert_time", asked), ("convert_time", {}))
    assert ("T21:00:00+09:00" in good, bad[:5]) == (True, "Error")
    assert "is used by" in api.http.delete(f"mcp-servers/{server}/").text


def test_over_http_effects_images_and_a_restart_are_handled(api, model):
    port = free_port()
    server = register(
        api,
        url=f"http://127.0.0.1:{port}/mcp",
        effects={"reveal": "read", "own_pid": "mutate"},
        secrets={"Authorization": "Bearer hunter2"},
    )
    assert (
        f"The tools of {server} are not available"
        in play(api, model, server, ("add", {}))[1].texts("system")[0]
    )
    for _ in range(2):
        with ours_over_http(port):
            calls = ("add", {"a": 2, "b": 3}), ("reveal", {}), ("chart.of/the day", {})
            results, request = play(api, model, server, *calls)
        assert [each.partition("\n")[0] for each in results] == ["5", "***", "[image]"]
    assert {name_for(server, each) for each in ("add", "chart.of/the day", "own_pid")} < set(request.tools)
    assert request.messages[-1]["content"][1]["type"] == "image_url"


def test_a_session_is_reused_by_its_principal_alone_and_replaced_when_it_fails(stack, api, model, tmp_path):
    server = register(api, argv=OURS, everyone=True, effects={"die": "read", "hang": "read"})

    def pid(client):
        return int(play(client, model, server, ("own_pid", {}))[0][0])

    first = pid(api)
    assert pid(api) == first != pid(stack.plain)
    assert "out of memory" in play(api, model, server, ("die", {}))[0][0]
    second = pid(api)
    api.patch(f"mcp-servers/{server}/", timeout=1)
    assert (
        "did not finish in 1 s" in play(api, model, server, ("hang", {"pid_file": str(tmp_path / "p")}))[0][0]
    )
    until(lambda: not psutil.pid_exists(second))


def test_a_tool_that_changes_things_waits_for_approval_and_for_the_right_to_the_server(stack, api, model):
    server, user = register(api, argv=OURS, everyone=True), stack.plain
    chat, step = user.chat(user.agent(tools=[f"{server}/*"])), use(name_for(server, "append"), text="x")
    for everyone, expected in [(True, "Appended x."), (False, "may not use")]:
        run = user.say(chat, model.script(step))
        question = user.question(chat)
        api.patch(f"mcp-servers/{server}/", everyone=everyone)
        user.post(f"questions/{question['id']}/answer/", approve=True)
        assert expected in user.results(run)[0]
    assert (question["tool"], name_for(server, "die") in step.requests[0].tools) == (f"{server}/append", True)


def test_of_500_tools_a_handful_is_sent_and_what_is_found_stays(api, model):
    server = register(api, argv=CATALOGUE)
    api.post(
        "skills/",
        name=server,
        description="Money.",
        text="ASK-FOR-THE-RECEIPT",
        tools=[f"{server}/operation317"],
    )
    chat, refund = api.chat(api.agent(tools=["*", f"{server}/*"])), name_for(server, "operation317")
    search, later = use("search_knowledge", query="refunding invoices"), use(refund)
    api.ended(api.say(chat, model.script(search, say("Found."))))
    assert api.results(api.say(chat, model.script(later))) == ["operation317 is done."]
    assert (search.requests[0].tools, later.requests[0].tools) == (
        ["search_knowledge"],
        ["search_knowledge", refund],
    )
    assert ["ASK-FOR-THE-RECEIPT" in "".join(each.requests[0].texts("user")) for each in (search, later)] == [
        False,
        True,
    ]


def test_structured_content_and_embedded_images_reach_the_model_and_a_union_is_flattened(api, model):
    server = register(api, argv=RICH, effects={"*": "read"})
    (result,), request = play(api, model, server, ("find", {"label": "tea"}))
    assert result.startswith('Found 1 crate.\n[resource chart://tea]\n{"label": "tea"}\n[A file of 70 bytes')
    assert request.messages[-1]["content"][1]["type"] == "image_url"
    assert "Give code, or label." in request.body["tools"][-1]["function"]["parameters"]["description"]


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "does not accept the key"), (403, "not allow"), (429, "7 s")]
)
def test_a_refusal_over_http_names_its_cause(api, status, cause):
    class Refusing(Server):
        async def handle(self, http):
            return web.Response(status=status, headers={"Retry-After": "7"})

    with Refusing() as remote:
        run = api.ended(api.start("mcp_tool", server=register(api, url=remote.url), tool="any"))
    assert (f"HTTP {status}" in run["error"]["message"], cause in run["error"]["message"]) == (True, True)


def test_a_file_in_an_answer_is_saved_in_the_workspace(api, model):
    server = register(api, argv=RICH, effects={"*": "read"})
    prompt = model.script(use(name_for(server, "find"), label="tea"))
    run = api.ended(api.ask(prompt, agent=api.agent(tools=[f"{server}/*"])))
    (file,) = api.list(f"conversations/{run['transcript']}/files/")
    assert (file["path"][:14], file["path"][-4:], file["size"]) == ("downloads/tea-", ".png", 70)
    assert file["path"] in api.results(run["id"])[0]
