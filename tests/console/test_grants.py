"""An agent's grants in the console, in real Chromium."""

from playwright.sync_api import expect

from tests.console.test_browser import context, page, press, stack  # noqa: F401
from tests.harness.model import ScriptedModel


def open_agent(page, name):  # noqa: F811
    page.goto("agents/agent/")
    page.get_by_role("link", name=name, exact=True).last.click()


def test_one_press_adds_a_suggestion_and_the_form_keeps_what_it_cannot_express(page, api, tracker):  # noqa: F811
    odd = tracker.grant(1, arguments={"anyOf": [{"properties": {"path": {"const": "/a\n"}}}]})
    agent = api.agent(tools=[tracker.tools[1]], grants=[odd])
    with ScriptedModel() as model:
        api.post("connections/", name="local", base_url=f"{model.url}/v1", default_model="scripted")
        run = api.ended(api.ask(model.script(*map(tracker.label, range(3))), agent=agent))
    ids = [each["id"] for each in api.list("questions/", run=run["id"])]
    api.post("questions/answer/", ids=ids, approve=True)
    page.goto("agents/question/waiting/")
    expect(page.get_by_role("button", name="Add this grant")).to_be_visible()
    open_agent(page, agent)
    expect(page.get_by_text("It would have covered 3 of your approvals.")).to_be_visible()
    press(page, "Add this grant")
    expect(page.get_by_text(f"Granted to {agent}")).to_be_visible()
    _, suggested = api.get(f"agents/{agent}/")["grants"]

    page.get_by_label("All of its tools", exact=True).check()
    page.get_by_text("Change or remove it").last.click()
    page.locator("[name='grants:1:at_most']").fill("9")
    page.get_by_text("Add a grant").click()
    page.locator("[name='grants:2:tool']").fill(tracker.tools[1])
    page.locator("[name='grants:2:at_most']").fill("2")
    page.get_by_role("button", name="Add a condition").last.click()
    for at, (argument, test, value) in enumerate(
        [("path", "like", "/a/{number}"), ("body.x", "one_of", "a, b")]
    ):
        page.locator("[name='grants:2:argument']").nth(at).fill(argument)
        page.locator("[name='grants:2:test']").nth(at).select_option(test)
        page.locator("[name='grants:2:value']").nth(at).fill(value)
    press(page, "Save")
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    saved = api.get(f"agents/{agent}/")
    assert set(tracker.tools) <= set(saved["tools"])
    assert saved["grants"][:2] == [odd, suggested | {"at_most": 9}]
    assert saved["grants_in_words"][2].endswith(
        '"a", "b"; method is anything; path looks like "/a/{number}". Nothing else may be given.'
    )
