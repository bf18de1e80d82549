"""The console in real Chromium, on a fresh `nightcrew dev` that has no model set up."""

import io
import json
import os
import re

import pytest
import standardwebhooks
from aiohttp import web
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.harness.model import say, stall, use
from tests.harness.samples import zipped
from tests.harness.services import chromium_program
from tests.harness.stack import API_KEY, Stack
from tests.harness.telegram import TOKEN, Telegram
from tests.harness.waiting import until

MARKUP = "<img src=x onerror=\"alert('run')\"><b>bold</b>"
UNSET = ("OPENAI_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "NIGHTCREW_MODEL")

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def context(stack):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=stack.chromium)
        address, name, _, password = stack.printed("Admin")
        context = browser.new_context(base_url=address, timezone_id="Europe/Berlin")
        page = context.new_page()
        page.goto("")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("link", name="Home").first).to_be_visible()
        page.close()
        yield context


@pytest.fixture(scope="module")
def stack():
    chromium = chromium_program()
    with Stack(**dict.fromkeys(UNSET)) as stack:
        stack.chromium = chromium
        stack.start_dev()
        yield stack


@pytest.fixture
def page(context, stack):
    """A script error, an alert, a server error or a request to anywhere else fails the test."""
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (vars(page).get("warnings", faults).append(dialog), dialog.accept()))
    page.on("request", lambda asked: asked.url.startswith(stack.url) or faults.append(asked.url))
    page.on("response", lambda answer: answer.status < 500 or faults.append(answer.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def connected(api, model):
    api.post("connections/", name="local", base_url=f"{model.url}/v1", default_model="scripted")
    yield
    api.send("DELETE", "connections/local/")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def send(page, text):
    page.get_by_label("Message").fill(text)
    page.get_by_label("Message").press("Enter")


def test_a_newcomer_gets_from_a_fresh_install_to_a_result_and_its_cost(page, stack, api, model):
    page.goto("")
    expect(page.get_by_role("link", name="Flower")).to_have_attribute("href", f"{stack.flower_url}/")
    page.get_by_role("link", name="Add a connection").click()
    fields = {"name": "mine", "base_url": f"{model.url}/v1", "key": API_KEY, "default_model": "scripted"}
    for name, text in fields.items():
        page.locator(f"#id_{name}").fill(text)
    for column, text in {"model": "scripted", "input": "100", "output": "200"}.items():
        page.locator(f"[name='prices:{column}']").fill(text)
    press(page, "Save")

    model.fixed["scripted"] = say("Here I am.", faults=[401])
    press(page, "Test the connection")
    expect(page.locator("output")).to_contain_text("HTTP 401")
    press(page, "Test the connection")
    expect(page.locator("output")).to_have_text("It works. The model said: Here I am.")
    model.fixed.clear()

    digest = stall("## Digest\n\nAll is **well**.")
    page.get_by_role("link", name="Make a task").click()
    page.locator("#id_name").fill("digest")
    page.get_by_role("textbox", name="Prompt").fill(model.script(use("list_files"), digest))
    page.locator("#id_cron").fill("0 7 29 2 *")
    expect(page.locator("#schedule-words")).to_contain_text("only in February (Europe/Berlin). Next:")
    press(page, "Save")
    expect(page.locator("#overview")).to_contain_text("It has not run yet.")

    press(page, "Run now")
    expect(page.locator("#feed")).to_contain_text("list_files answered")
    digest.gate.set()
    expect(page.locator("#result strong")).to_have_text("well")
    expect(page.locator("#cost")).to_have_text("$0.03")  # two calls, of 120 tokens in and 15 out
    expect(page.locator("#feed")).to_contain_text("Succeeded")
    live = page.locator("#feed").inner_text()
    page.reload()
    expect(page.locator("#feed")).to_have_text(live, use_inner_text=True)

    page.goto("")
    expect(page.locator("#health")).to_contain_text(re.compile(r"1 worker alive\s+Beat is alive"))
    expect(
        page.get_by_role("listitem").filter(has_text=re.compile(r"digest\s+270 tokens\s+\$0.03"))
    ).to_be_visible()
    assert page.evaluate("Object.values(Chart.instances)[1].data.datasets[0].data.at(-1)") > 0.03
    api.send("DELETE", "tasks/digest/")
    api.send("DELETE", "connections/mine/")


@pytest.mark.usefixtures("connected")
def test_a_reply_streams_in_and_outlasts_a_reload_and_markup_stays_text(page, api, model):
    reply = stall(f"Halfway {MARKUP} ![a](/admin/) **done**")
    chat = api.chat()
    with page.expect_response(re.compile("/stream/$")):
        page.goto(f"agents/conversation/{chat}/change/")
    send(page, model.script(reply, prompt=MARKUP))
    expect(page.locator("#draft")).to_have_text("Halfway")
    page.reload()
    expect(page.locator("#draft")).to_have_text("Halfway")
    reply.gate.set()
    expect(page.locator("#feed .assistant .markdown")).to_have_text(f"Halfway {MARKUP} ![a](/admin/) done")
    expect(page.locator("#draft")).to_be_hidden()
    expect(page.locator("#feed .user .text")).to_have_text(MARKUP)
    expect(page.locator("#feed img, #feed b")).to_have_count(0)


@pytest.mark.usefixtures("connected")
def test_a_chat_takes_an_upload_an_answer_and_an_approval_and_its_job_is_aborted(page, api, model):
    reading, picture = use("ask_user", question="Which?", options=["Red", MARKUP]), io.BytesIO()
    Image.new("RGB", (7, 7)).save(picture, "png")
    scheduling = use("schedule_task", name="approved", prompt="Hello.", cron="0 7 29 2 *")
    prompt = model.script(
        use("update_todos", todos=[{"text": MARKUP, "status": "doing"}]),
        use("read_file", path="uploads/notes é.txt"),
        reading,
        scheduling,
        use("research", question=model.script(stall())),
        say("It is under way."),
        say("I see that it was stopped."),
    )
    page.goto("agents/conversation/add/")
    files = {"notes é.txt": b"High water at six.", "dot.png": picture.getvalue()}
    page.get_by_label("Attach files").set_input_files(
        [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    )
    send(page, prompt)
    expect(page.locator("#todos .doing")).to_have_text(MARKUP)
    press(page, MARKUP)
    approve = page.get_by_role("button", name="Approve")
    at_first = (
        "b => { b.parentNode.insertBefore(b, b.nextSibling); return getComputedStyle(b).pointerEvents }"
    )
    assert approve.evaluate(at_first) == "none"
    approve.click()
    expect(page.locator("#feed")).to_contain_text("It is under way.")
    assert "High water at six." in reading.requests[0].texts("tool")[-1]
    assert scheduling.requests[0].texts("tool")[-1] == f"admin answered: {MARKUP}"
    api.send("DELETE", "tasks/approved/")
    page.locator("#feed img").scroll_into_view_if_needed()
    expect(page.locator("#feed img")).to_have_js_property("naturalWidth", 7)

    expect(page.locator(".job")).to_contain_text("Thinking")
    press(page, "Abort")
    expect(page.locator("#feed .steer.card")).to_contain_text("from the research job, which was aborted")
    expect(page.locator("#feed")).to_contain_text("I see that it was stopped.")
    expect(page.locator(".job")).to_have_count(0)


def test_a_second_click_starts_nothing_more(page, api):
    name = api.task("errand", {})
    page.goto("jobs/task/")
    page.get_by_role("row").filter(has_text=name).get_by_role("checkbox").check()
    page.locator("[name=action]").select_option("run")
    twice = """button => [1, 2].map(() => {
        let went;
        addEventListener("submit", (event) => (went = !event.defaultPrevented), { once: true });
        button.click();
        return went;
    })"""
    assert page.locator("[name=index]").evaluate(twice) == [True, False]
    expect(page.get_by_text("Started errand")).to_be_visible()
    page.get_by_role("link", name=name).click()
    page.get_by_role("button", name="Run now").dblclick()
    expect(page.locator("#result")).to_contain_text("done")
    assert len(api.list("runs/", task=name)) == 2
    api.send("DELETE", f"tasks/{name}/")


@pytest.mark.usefixtures("connected")
def test_what_is_typed_while_a_message_is_on_its_way_stays(page, api):
    page.goto(f"agents/conversation/{api.chat()}/change/")
    typing = "box => { box.value = 'One.'; box.form.requestSubmit(); box.value += 'Two' }"
    page.get_by_label("Message").evaluate(typing)
    expect(page.locator("#feed .user .text")).to_have_text("One.")
    expect(page.get_by_label("Message")).to_have_value("Two")


def test_trust_goes_only_to_the_files_that_it_was_given_for(page, api):
    chat = api.chat()
    api.upload(chat, "z.txt", b"A stranger's.")
    page.goto(f"agents/conversation/{chat}/change/")
    expect(page.get_by_label("Trust z.txt")).to_be_visible()
    api.upload(chat, "a.txt", b"Another stranger's.")
    page.get_by_label("Attach files").set_input_files({"name": "m.txt", "mimeType": "", "buffer": b"Mine."})
    page.get_by_label("I trust these files").check()
    send(page, "Here.")
    expect(page.get_by_role("button", name=re.compile("^Trust "))).to_have_count(2)
    expect(page.get_by_label("Trust a.txt")).to_be_visible()
    expect(page.get_by_label("I trust these files")).not_to_be_checked()


@pytest.mark.usefixtures("connected")
def test_a_demo_runs_in_a_frame_that_cannot_reach_the_console(page, api, model):
    script = "try { out.textContent = top.document.title } catch { out.textContent = 'Kept out' }"
    html = f"<p id=out></p><script>{script}</script>"
    run = api.start("demo", title="T", brief=model.script(use("submit_demo", html=html), say("Done.")))
    page.goto(f"jobs/run/{run}/change/")
    until(lambda: api.run(run)["result"])
    expect(page.frame_locator("iframe").frame_locator("iframe").locator("#out")).to_have_text("Kept out")


@pytest.mark.usefixtures("connected")
def test_the_writing_helpers_fill_in_a_prompt_and_a_query(page, model):
    prompt, query = "Report the tides of the last 24 hours, as a list. " * 9, "SELECT height FROM tides"
    model.fixed["scripted"] = written = say(prompt)
    page.goto("jobs/task/add/")
    page.get_by_role("textbox", name="Prompt").fill("Tides, please")
    press(page, "Help me write it")
    press(page, "Write it")
    expect(page.locator("dialog[open] output")).to_contain_text("wish: Field required")
    page.get_by_role("textbox", name="Wish").fill("A daily report")
    press(page, "Write it")
    press(page, "Use it")
    expect(page.get_by_role("textbox", name="Prompt")).to_have_value(prompt.strip())
    assert "Tides, please" in written.requests[0].texts("user")[0]

    model.fixed["scripted"] = say(query)
    page.locator("#id_kind").select_option("mcp_tool")
    press(page, "Help me write SQL")
    page.get_by_role("textbox", name="Wish").fill("Every height")
    page.get_by_role("textbox", name="Tables").fill("tides(height)")
    page.get_by_role("combobox", name="Dialect").select_option("sqlite")
    press(page, "Write it")
    press(page, "Use it")
    model.fixed.clear()
    assert json.loads(page.get_by_role("textbox", name="Arguments").input_value()) == {"query": query}


@pytest.mark.usefixtures("connected")
def test_a_person_sees_a_stop_and_an_exposure_and_clears_the_mark(page, api, model, site):
    chat, source, slow = api.chat(), site.page("Words.", kind="text/plain"), stall()
    with page.expect_response(re.compile("/stream/$")):
        page.goto(f"agents/conversation/{chat}/change/")
    send(page, model.script(use("web_fetch", url=source), slow))
    expect(page.locator("#exposed")).to_contain_text(f"first from the page {source}")
    until(lambda: slow.requests)
    press(page, "Stop")
    expect(page.locator("#feed .user").get_by_text("Stopped")).to_be_visible()
    press(page, "I trust it: clear the mark")
    expect(page.locator("#exposed")).to_be_hidden()

    task = api.task(
        "agent", {"prompt": model.script(use("web_fetch", url=source), use("save_state", state={"a": 1}))}
    )
    api.run_now(task)
    page.goto("jobs/task/")
    page.get_by_role("link", name=task).click()
    expect(page.locator("#exposed")).to_contain_text(source)
    press(page, "I trust it: clear the mark")
    expect(page.locator("#exposed")).to_be_hidden()
    assert api.get(f"conversations/{chat}/")["exposed"] is api.get(f"tasks/{task}/")["exposed"] is None


def test_a_nights_proposals_are_rehearsed_then_answered_one_by_one_and_together(
    page, api, model, connected, tracker
):
    marked = use(tracker.tools[1], method="POST", path="/issues/4", body={"title": MARKUP})
    prompt = model.script(tracker.read(), *map(tracker.remove, (1, 2, 3)), marked, say("All gone."))
    task = api.task("agent", {"agent": api.agent(tools=tracker.tools), "prompt": prompt})
    page.goto("jobs/task/")
    page.get_by_role("link", name=task).click()
    press(page, "Dry run")
    expect(page.locator("#receipt")).to_contain_text(f"Would do“Delete /issues/1 in {tracker.name}”")
    page.locator("#head").get_by_role("link", name=task).click()
    press(page, "Run now")
    page.get_by_role("link", name="4 proposals of this run are waiting").click()
    cards = page.locator("form.question")
    expect(cards).to_have_count(4)
    expect(cards.last).to_contain_text(f"first from the service {tracker.name}")
    expect(cards.last.locator("pre")).to_contain_text("<b>bold</b>")
    press(page, "Approve ticked")
    expect(page.get_by_text("Tick the proposals")).to_be_visible()
    page.get_by_label("All", exact=True).check()
    cards.last.get_by_role("checkbox").uncheck()
    cards.first.get_by_role("button", name="Refuse").click()
    expect(cards).to_have_count(3)
    press(page, "Approve ticked")
    expect(page.locator("#approved .succeeded")).to_have_count(2)
    expect(cards).to_have_count(1)
    assert tracker.changes == ["DELETE /api/issues/2", "DELETE /api/issues/3"]
    press(page, "Refuse")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()


def test_of_five_drafted_replies_one_is_corrected_and_one_refused(page, api, model, connected, tracker):
    def reply(number):
        body = {"to": f"guest{number}@example.com", "text": "Hello,\n\nCome on Tuesday.", "urgent": False}
        return use(tracker.tools[1], method="POST", path=f"/tickets/{number}/replies", body=body)

    agent = api.agent(tools=tracker.tools)
    page.goto("agents/question/waiting/")
    task = api.task(
        "agent", {"agent": agent, "prompt": model.script(*map(reply, range(1, 6)), say("Drafted."))}
    )
    run, cards = api.run_now(task), page.locator("form.question")
    expect(cards).to_have_count(5)
    expect(page.locator("#waiting-count")).to_have_text("5")
    first, second, third = (cards.filter(has_text=f"/tickets/{number}/replies in") for number in (1, 2, 3))
    page.get_by_label("All", exact=True).check()
    second.get_by_role("button", name="Correct").click()
    second.get_by_label("Body: text").fill("Hello,\n\nCome on Wednesday.")
    second.get_by_label("Path").fill("/../admin")
    press(page, "Preview")
    expect(second.locator("output")).to_contain_text("path")

    api.ended(api.ask(model.script(reply(6)), agent=agent))
    expect(cards).to_have_count(6)
    expect(first.get_by_role("checkbox")).to_be_checked()
    expect(second.get_by_role("checkbox")).not_to_be_checked()
    expect(second.get_by_label("Body: text")).to_have_value("Hello,\n\nCome on Wednesday.")
    second.get_by_label("Path").fill("/tickets/2/replies")
    press(page, "Preview")
    expect(second.locator("[data-corrected] pre")).to_contain_text("Come on Wednesday.")
    shoot(page, "correction")
    press(page, "Approve this version")
    expect(third).to_be_focused()

    third.get_by_label("Why not").fill("They have left.")
    third.get_by_role("button", name="Refuse").click()
    expect(cards).to_have_count(4)
    page.get_by_role("button", name="Approve ticked").first.click()
    expect(cards).to_have_count(1)
    page.keyboard.press("j")
    page.keyboard.press("x")
    press(page, "Refuse ticked")
    expect(page.locator("#waiting-count")).to_be_hidden()

    page.goto(f"jobs/run/{run['id']}/change/")
    expect(page.locator("#proposals .badge")).to_have_text(["done", "done", "refused", "done", "done"])
    expect(page.locator("#proposals li").nth(1)).to_contain_text("Corrected and approved")
    expect(page.locator("#proposals li").nth(2)).to_contain_text("They have left.")
    shoot(page, "outcomes")
    sent = {each.target.split("/")[3]: json.loads(each.body) for each in tracker.seen}
    assert sent["2"] == {"to": "guest2@example.com", "text": "Hello,\n\nCome on Wednesday.", "urgent": False}
    assert {number: "Tuesday" in body["text"] for number, body in sent.items()} == dict.fromkeys(
        "145", True
    ) | {"2": False}


def test_an_action_says_why_it_waits_and_is_retried_once_it_is_refused(page, api, model, connected, tracker):
    statuses = [503]
    tracker.answers["/api/issues/1"] = lambda _: web.Response(status=statuses[-1])
    run = api.ended(api.ask(model.script(tracker.remove(1)), agent=api.agent(tools=tracker.tools)))
    page.goto("agents/question/waiting/")
    page.locator(f"#question-{api.proposals(run=run['id'])[0]['id']}").get_by_text(
        "Approve", exact=True
    ).click()
    row = page.locator("#approved li").filter(has_text=f"Delete /issues/1 in {tracker.name}")
    expect(row).to_contain_text(f"{tracker.name} answered HTTP 503")
    statuses.append(403)
    expect(row).to_contain_text("answered HTTP 403")
    first = row.get_by_role("link").get_attribute("href")
    row.get_by_role("button", name="Retry").click()
    expect(row.get_by_role("link")).not_to_have_attribute("href", first)
    expect(row).to_contain_text("answered HTTP 403")
    statuses.append(200)
    page.goto(first)
    press(page, "Retry")
    expect(page.locator("#receipt")).to_contain_text(f"Done“Delete /issues/1 in {tracker.name}”")
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)


def test_a_service_is_registered_and_granted_to_an_agent(page, api):
    page.goto("jobs/service/add/?kind=http")
    page.get_by_label("Name").first.fill("desk")
    page.get_by_label("Base URL").fill("https://desk.example/api")
    page.get_by_label("Secrets").fill('{"Authorization": "Bearer DESK-KEY"}')
    press(page, "Save")
    page.get_by_role("link", name="desk", exact=True).last.click()
    assert "DESK-KEY" not in page.content()
    page.goto("agents/agent/add/")
    page.get_by_label("Name").first.fill("clerk")
    page.get_by_label("http__desk__send").first.check()
    page.get_by_text("Add a grant").click()
    page.locator("[name='grants:0:tool']").fill("http__desk__send")
    page.locator("[name='grants:0:at_most']").fill("3")
    page.get_by_label("Nothing else may be given").uncheck()
    press(page, "Save")
    clerk = api.get("agents/clerk/")
    assert (clerk["tools"], clerk["grants"][0]["at_most"]) == (["*", "http__desk__send"], 3)


def test_a_new_user_gets_from_a_bot_token_to_a_reminder(page, api, model, connected):
    page.goto("")
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Berlin")
    page.get_by_role("button", name="Use this zone").click()
    expect(page.get_by_text("Your time zone is Europe/Berlin.")).to_be_visible()
    with Telegram() as bot:
        page.goto("project/channel/add/")
        for label, text in {"Name": "phone", "Bot token": TOKEN, "Base URL": bot.url}.items():
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_text("@crew_bot")).to_be_visible()
        page.get_by_role("button", name="Pair an account").click()
        bot.hears(42, re.search(r"/pair \w+", page.get_by_text("Within 15 minutes").inner_text())[0])
        expect(page.get_by_text("Person 42 on phone")).to_be_visible()
        reminder = use("schedule_task", name="stretch", prompt="Stretch.", at="2031-07-09T09:00")
        bot.hears(42, model.script(use("remember", text=MARKUP), reminder))
        bot.presses(42, bot.sent("Wednesday 2031-07-09 09:00 Europe/Berlin"), "Approve")
        bot.sent("Noted.")
        page.get_by_role("button", name="Unpair").click()
        expect(page.get_by_text("None yet.")).to_be_visible()
        api.send("DELETE", "channels/phone/")
    page.goto("jobs/task/")
    expect(page.locator("time[title='2031-07-09 09:00:00 CEST']")).to_be_visible()
    page.locator("summary", has_text="Knowledge").click()
    page.get_by_role("link", name="Memories").click()
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("link", name=re.compile("^Script "))).to_be_visible()
    page.get_by_label("Text").fill("Stretches daily.")
    page.get_by_role("button", name="Save", exact=True).click()
    until(lambda: [each["text"] for each in api.list("memories/")] == ["Stretches daily."])


def test_a_skills_zip_is_saved_with_its_files_after_its_form_was_refused(page, api):
    api.post("skills/", name="taken", description="Old.", text="Old.")
    skill = "---\nname: tides\ndescription: Tide tables.\n---\nRun the script."
    packed = zipped({"tides/SKILL.md": skill, "tides/scripts/table.py": "print(1)"})
    page.goto("agents/skill/add/")
    page.locator("[type=file]").set_input_files(
        {"name": "a.zip", "mimeType": "application/zip", "buffer": packed}
    )
    page.locator("#id_name").fill("taken")
    press(page, "Save")
    expect(page.get_by_text("is still attached")).to_be_visible()
    shoot(page, "skill")
    page.locator("#id_name").fill("ebbs")
    page.get_by_role("button", name="Save and continue editing").click()
    expect(page.get_by_text("scripts/table.py")).to_be_visible()


def test_a_new_token_is_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("project/token/add/")
    shoot(page, "token-form")
    press(page, "Save")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    shoot(page, "token")
    assert page.evaluate("navigator.clipboard.readText()") == page.locator("[data-secret]").inner_text()


def open_task(page, name):
    page.goto("jobs/task/")
    page.get_by_role("link", name=name).click()


def shoot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_run_now_and_test_use_what_has_been_typed_unless_the_form_is_refused(page, api, model, connected):
    open_task(page, task := api.task("agent", {"prompt": "The old prompt."}))
    page.get_by_role("textbox", name="Prompt").fill(model.script(say("NEW ANSWER")))
    page.locator("#id_cron").fill("never")
    press(page, "Run now")
    expect(page.get_by_text("Give five fields")).to_have_count(2)  # the preview, and the form's error
    page.locator("#id_cron").fill("")
    press(page, "Run now")
    expect(page.locator("#result")).to_contain_text("NEW ANSWER")
    assert len(api.list("runs/", task=task)) == 1

    page.goto("agents/connection/")
    page.get_by_role("link", name="local").click()
    page.locator("#id_base_url").fill(f"{model.url}/dead/end")
    page.locator("#id_default_model").fill("missing")
    model.fixed["missing"] = say("", faults=[404] * 9)
    press(page, "Test the connection")
    expect(page.locator("output")).to_contain_text("HTTP 404")


def choose_then_run(page, task):
    page.locator("#id_triggers-0-task + .select2").click()
    page.keyboard.type(task)
    page.get_by_role("option", name=task).click()


def test_run_now_saves_a_changed_then_run(page, api):
    old, new = api.task("errand", {}), api.task("errand", {})
    open_task(page, task := api.task("errand", {}, triggers=[{"on": "success", "task": old}]))
    choose_then_run(page, new)
    press(page, "Run now")
    expect(page.locator("#effects")).to_contain_text(new)
    assert api.get(f"tasks/{task}/")["triggers"] == [{"on": "success", "task": new}]


def test_run_now_uses_a_prompt_that_back_has_restored(page, api, model, connected):
    open_task(page, api.task("agent", {"prompt": "The old prompt."}))
    page.get_by_role("textbox", name="Prompt").fill(prompt := model.script(say("NEW ANSWER")))
    assert warns_on_leaving(page)
    page.go_back()
    expect(page.get_by_role("textbox", name="Prompt")).to_have_value(prompt)
    press(page, "Run now")
    expect(page.locator("#result")).to_contain_text("NEW ANSWER")


def warns_on_leaving(page):
    """Leaves for Home. A browser asks first only if the page has been touched."""
    page.keyboard.press("Tab")
    page.warnings = []
    page.goto("")
    return bool(vars(page).pop("warnings"))


def test_run_now_stays_on_a_new_secret_and_a_renewed_one_signs(page, api, site):
    hook = site.page("")
    open_task(page, task := api.task("errand", {}, deliver=[{"url": hook}]))
    page.locator("#id_destinations-0-renew").check()
    press(page, "Run now")
    expect(page.get_by_role("link", name="See the run")).to_be_visible()
    shoot(page, "secret")
    ((headers, body),) = until(lambda: site.posts[hook])
    sent = standardwebhooks.Webhook(page.locator("[data-secret]").inner_text()).verify(body, headers)
    assert sent["data"]["task"] == task


@pytest.mark.parametrize("button", ["Run now", "Save"])
def test_a_file_that_is_chosen_but_not_added_goes_before_the_run_or_the_save(page, api, button):
    open_task(page, task := api.task("shell", {"command": "cat a.txt"}, keep_workspace=True))
    page.get_by_label("Files to add").set_input_files({"name": "a.txt", "mimeType": "", "buffer": b"TIDES"})
    press(page, button)
    expect(
        page.get_by_text("TIDES" if button == "Run now" else "was changed successfully").first
    ).to_be_visible()
    assert [each["path"] for each in api.list(f"tasks/{task}/files/")] == ["a.txt"]


def test_leaving_warns_of_every_kind_of_edit_and_of_nothing_else(page, api):
    old, new = api.task("errand", {}), api.task("errand", {})
    wires = {"triggers": [{"on": "success", "task": old}], "webhook": {}, "keep_workspace": True}
    task, file = api.task("errand", {}, **wires), {"name": "a.txt", "mimeType": "", "buffer": b"a"}

    def be_refused():
        page.locator("#id_cron").fill("never")
        press(page, "Save")
        expect(page.locator(".errornote")).to_be_visible()

    for edit in (
        lambda: choose_then_run(page, new),
        page.get_by_role("link", name="Add another Destination").click,
        lambda: page.get_by_label("Files to add").set_input_files(file),
        be_refused,
    ):
        open_task(page, task)
        page.wait_for_load_state()
        edit()
        assert warns_on_leaving(page), edit
    open_task(page, task)
    page.wait_for_load_state()
    assert not warns_on_leaving(page)
    forms = ["jobs/task", "agents/agent", "agents/skill", "agents/connection", "jobs/mcpserver"]
    forms += ["jobs/serviceaccount", "auth/group", "project/token", "django_celery_beat/periodictask"]
    for address in [*(f"{each}/add/" for each in forms), "auth/user/1/change/", "agents/agent/1/change/"]:
        page.goto(address)
        expect(page.locator("form.warn-unsaved-form")).to_be_visible()
        assert not warns_on_leaving(page), address


def test_a_list_that_is_chosen_in_two_boxes_counts_as_edited_only_once_it_is(page, stack, api):
    api.post("service-accounts/", name="robot", members=[stack.printed("Admin")[1]])
    for is_edited in (False, True):
        page.goto("jobs/serviceaccount/")
        page.get_by_role("link", name="robot").click()
        expect(page.locator("#id_members_to option")).to_have_count(1)
        if is_edited:
            page.locator("#id_members_to option").dblclick()
        assert warns_on_leaving(page) == is_edited


def test_a_webhook_with_its_defaults_is_added_and_a_stale_form_loses_nothing(page, api):
    open_task(page, task := api.task("errand", {}))
    page.get_by_role("link", name="Add another Webhook").click()
    api.patch(f"tasks/{task}/", retries=3)
    page.locator("#id_cron").fill("0 7 29 2 *")
    press(page, "Save")
    expect(page.get_by_text("since you opened it, and changed retries")).to_be_visible()
    assert api.get(f"tasks/{task}/")["cron"] == ""
    press(page, "Save")
    expect(page.get_by_text("The signing secret for")).to_be_visible()
    assert (api.get(f"tasks/{task}/")["cron"], bool(api.get(f"tasks/{task}/")["webhook"])) == (
        "0 7 29 2 *",
        True,
    )

    page.get_by_role("link", name="Revision 3").click()
    expect(page.locator(".difference .added").first).to_have_text("+ 0 7 29 2 *")
    page.get_by_role("link", name="Revision 2").click()
    shoot(page, "revisions")
    press(page, "Restore revision 2")
    expect(page.get_by_text(f"Restored revision 2 of {task}")).to_be_visible()
    assert [api.get(f"tasks/{task}/")[name] for name in ("retries", "cron", "webhook")] == [3, "", None]


def test_a_prompt_is_rehearsed_before_it_is_saved(page, api, model, connected):
    task = api.task("agent", {"prompt": model.script(use("list_files"), say("A long answer."))})
    api.run_now(task)
    open_task(page, task)
    page.get_by_role("textbox", name="Prompt").fill(model.script(use("list_files"), say("Short.")))
    press(page, "Rehearse")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="See the rehearsal").click()
    expect(opened.value.locator(".comparison .markdown")).to_have_text(["A long answer.", "Short."])
    shoot(opened.value, "rehearsal")
    opened.value.close()
    assert api.get(f"tasks/{task}/")["revision"] == 1


def test_a_task_is_compiled_its_script_adopted_and_its_saving_shown(page, api, model, connected, tracker):
    agent = api.agent(tools=tracker.tools, grants=[tracker.grant(5)])
    task = api.task("agent", {"agent": agent, "prompt": (prompt := model.script())})
    for number in range(1, 6):
        tracker.answers["/api/issues"] = lambda _, number=number: web.json_response([number])
        model.script(tracker.read(), tracker.label(number), say(f"Labelled {number}."), prompt=prompt)
        api.run_now(task)
    open_task(page, task)
    expect(page.locator("#savings")).to_contain_text("took the same steps")
    shoot(page, "offer")
    page.get_by_label("A cheaper model").fill("local/mini")
    press(page, "Try a cheaper model")
    expect(page.locator("#verdict")).to_contain_text("other changes")  # it labels the last issue every time
    expect(page.locator(".compared .badge", has_text="Missing")).to_have_count(4)
    shoot(page, "cheaper")

    get, send, _ = tracker.tools
    script = f"""# {MARKUP}
for n in {get}(path='/issues'):
    {send}(method='POST', path=f'/issues/{{n}}/labels', body={{'labels': ['bug']}})
f'Labelled {{n}}.'"""
    model.script(say(f"<answer>{script}</answer>"), prompt="The task:")
    open_task(page, task)
    press(page, "Compile")
    expect(page.locator("#verdict")).to_contain_text("Proved on 5 past runs")
    expect(page.locator("#script pre")).to_have_text(script)
    shoot(page, "compiled")
    press(page, "Adopt this script")
    expect(page.get_by_text(f"Adopted as revision 2 of {task}")).to_be_visible()
    assert api.run_now(task)["usage"]["input_tokens"] == 0
    page.reload()
    expect(page.locator("#savings")).to_contain_text("saved about 405 tokens")
    shoot(page, "saved")


def test_a_map_is_made_given_a_file_and_followed_down_its_chain(page, api):
    publish = api.task("shell", {"command": "wc -l < results.jsonl"})
    page.goto("jobs/task/add/")
    page.locator("#id_name").fill("each-port")
    page.locator("#id_kind").select_option("map")
    page.locator("[name='input:map:kind']").select_option("shell")
    page.locator("[name='input:map:input']").fill('command=test "$NIGHTCREW_INDEX" != 1')
    rows = {"name": "ports.csv", "mimeType": "text/csv", "buffer": b"port\nCork\nOban\nBrest\n"}
    page.get_by_label("A file to upload").set_input_files(rows)
    shoot(page, "map-form")
    press(page, "Save")
    expect(page.locator("#files")).to_contain_text("ports.csv")
    api.patch("tasks/each-port/", triggers=[{"on": "always", "task": publish, "files": True}])
    page.reload()
    press(page, "Run now")
    expect(page.locator("#map")).to_contain_text("3 of 3 done, 1 failed")
    expect(page.locator("#effects .badge")).to_have_text("succeeded")
    with page.expect_download() as download:
        page.get_by_label("Download results.csv").click()
    assert '"Oban","failed"' in download.value.path().read_text()
    shoot(page, "map")
    open_task(page, publish)
    expect(page.locator(".chain .badge")).to_have_text(["failed", "succeeded"])
    shoot(page, "chain")


def test_a_signal_is_sent_from_its_runs_page(page, api, site):
    page.goto(f"jobs/run/{api.start('order', visit=site.page('Hi'))}/change/")
    page.get_by_label("Text to send with it").fill("Go")
    press(page, "Send it")
    expect(page.locator("#result")).to_contain_text("{'text': 'Go'}")


def test_retry_offers_the_task_as_it_is_now(page, api):
    run = api.run_now(task := api.task("errand", {"then": "fail"}))
    api.patch(f"tasks/{task}/", input={})
    page.goto(f"jobs/run/{run['id']}/change/")
    expect(page.get_by_text("The task's input has changed since this run")).to_be_visible()
    press(page, "Retry with the task as it is now")
    expect(page.locator("#head .badge")).to_have_text("succeeded")


def test_a_delivery_that_fails_shows_on_its_run_its_task_and_home_until_one_arrives(page, api, site):
    hook = site.page("", status=503)
    run = api.run_now(task := api.task("errand", {}, deliver=[{"url": hook}]))
    page.goto(f"jobs/run/{run['id']}/change/")
    expect(page.locator("#effects")).to_contain_text(
        re.compile(rf"Delivery to {site.url}\s+It failed.*HTTP 503.*Next try")
    )
    shoot(page, "delivery")
    (delivery,) = api.list("runs/", cause=run["id"])
    api.post(f"runs/{delivery['id']}/abort/")
    api.ended(delivery["id"])
    page.goto("")
    expect(page.locator("#now")).to_contain_text(re.compile(rf"not delivering\s+{task}"))
    open_task(page, task)
    expect(page.locator("#overview .headline .badge")).to_have_text("not delivering")

    site.page("", path=hook.removeprefix(site.url))
    api.ended(api.post(f"runs/{delivery['id']}/retry/")["id"])
    expect(page.locator("#overview .headline .badge")).to_have_text("active")
    page.goto(f"jobs/run/{run['id']}/change/")
    expect(page.locator("#effects .badge")).to_have_text(["succeeded", "retried"])


def test_a_chat_that_is_opened_in_mid_reply_has_its_start_and_follows_past_a_picture(
    page, api, model, connected
):
    chat, picture = api.chat(), io.BytesIO()
    Image.new("RGB", (300, 900), "teal").save(picture, "PNG")
    api.upload(chat, "report.md", b"The report.")
    reply = stall(
        "First words. " + "A line.\n" * 60 + "See [the report](report.md) or https://example.com/more"
    )
    api.say(chat, model.script(use("list_files"), reply))
    until(lambda: reply.requests)
    page.goto(f"agents/conversation/{chat}/change/")
    expect(page.locator("#draft")).to_have_text("First")
    page.get_by_label("Message").fill("Half a thou")
    page.reload()
    expect(page.get_by_label("Message")).to_have_value("Half a thou")
    reply.gate.set()
    expect(page.get_by_role("link", name="https://example.com/more")).to_be_in_viewport()
    assert (
        page.request.get(page.get_by_role("link", name="the report").get_attribute("href")).text()
        == "The report."
    )

    page.get_by_label("Attach files").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": picture.getvalue()}
    )
    send(
        page, model.script(use("ask_user", question="Which?", options=["Red", "Blue"]), last := say("Good."))
    )
    page.wait_for_function("document.querySelector('img.attached')?.naturalHeight")
    expect(page.get_by_role("button", name="Blue")).to_be_in_viewport()
    page.get_by_label("Your answer").fill("but paler")
    press(page, "Blue")
    expect(page.get_by_text("Good.")).to_be_in_viewport()
    assert "Blue\nbut paler" in last.requests[0].texts("tool")[-1]
    page.reload()
    expect(page.get_by_label("Message")).to_have_value("")


def test_usage_has_totals_and_the_month_against_its_limit(page, api, connected):
    api.patch("connections/local/", prices={"scripted": {"input": 1000, "output": 2000}})
    api.run_now(task := api.task("agent", {"prompt": "Hi"}, monthly_cost_limit=2))
    page.goto(f"jobs/dailyusage/?q={task}")
    expect(page.locator("#total")).to_contain_text(re.compile(rf"135 tokens and \$0.15.*{task}", re.DOTALL))
    expect(page.locator("#limits")).to_contain_text(
        re.compile(rf"{task}.*monthly ceiling: \$0.150* of \$2.00")
    )
    shoot(page, "usage")


def test_a_new_colleague_can_log_in_and_is_later_erased_with_their_run(page, stack, api, context):
    page.goto("auth/user/add/")
    for name, text in {
        "username": "colleague",
        "password1": "tide-table-42",
        "password2": "tide-table-42",
    }.items():
        page.locator(f"#id_{name}").fill(text)
    press(page, "Save")
    expect(page.get_by_text("was added successfully")).to_be_visible()
    theirs = context.browser.new_page()
    theirs.goto(stack.printed("Admin")[0])
    theirs.get_by_label("Username").fill("colleague")
    theirs.get_by_label("Password").fill("tide-table-42")
    theirs.get_by_role("button", name="Log in").click()
    expect(theirs.get_by_role("link", name="Home").first).to_be_visible()
    theirs.close()

    api.post("tasks/?owner=colleague", name="theirs", kind="errand", input={})
    run = api.ended(api.post("tasks/theirs/run/?owner=colleague")["id"])
    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Yes, I").click()
    expect(page.get_by_text("was deleted successfully")).to_be_visible()
    assert api.http.get(f"runs/{run['id']}/").status_code == 404
