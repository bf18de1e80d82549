import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
from playwright.sync_api import expect, sync_playwright

from tests.harness.model import stall
from tests.harness.processes import is_alive
from tests.harness.services import chromium_program
from tests.harness.stack import ROOT, Stack
from tests.harness.waiting import until


def children(stack):
    alive = [each for each in psutil.Process(stack.dev.pid).children() if is_alive(each.pid)]
    return {each.name(): each for each in alive}


def test_dev_starts_with_no_model_says_what_to_set_and_keeps_its_logins():
    with Stack(
        OPENAI_API_KEY=None, OPENAI_BASE_URL=None, ANTHROPIC_BASE_URL=None, NIGHTCREW_MODEL=None
    ) as stack:
        stack.start_dev()
        assert "OPENAI_API_KEY" in " ".join(stack.printed("Model"))
        chat = stack.api.chat()
        job = stack.api.ended(stack.api.start("research", chat, question="Why?"))
        assert job["error"]["code"] == "not_configured"
        assert "OPENAI_API_KEY" in stack.api.texts(chat, "steer")[0]
        assert "Another `nightcrew dev`" in stack.command("dev", check=False).stderr
        taken = stack.command(
            "dev", "--port", stack.port, check=False, NIGHTCREW_HOME=str(stack.folder / "other")
        )
        assert f"Port {stack.port} is taken" in taken.stderr

        logins, orphans = (stack.printed("Admin"), stack.printed("API")), children(stack).values()
        stack.dev.kill()
        until(lambda: not any(is_alive(each.pid) for each in orphans))
        stack.start_dev()
        assert (stack.printed("Admin"), stack.printed("API")) == logins


def test_two_that_start_together_each_have_a_flower_of_their_own():
    links = {
        "NIGHTCREW_PUBLIC_URL": "https://crew.example.com",
        "NIGHTCREW_FLOWER_URL": "https://example.com",
    }
    with Stack() as first, Stack(**links) as second:
        with ThreadPoolExecutor() as threads:
            list(threads.map(Stack.start_dev, [first, second]))
        assert first.flower_url != second.flower_url
        assert second.flower_url.startswith("http://127.0.0.1:")
        assert second.printed("Admin")[0] == "https://crew.example.com/admin/"


def test_dev_restarts_what_dies_and_leaves_nothing_behind_on_ctrl_c():
    with Stack(NIGHTCREW_GRACE_SECONDS=1) as stack:
        stack.start_dev()
        first = children(stack)
        assert sorted(first) == ["beat", "flower", "web", "worker"]
        for child in first.values():
            child.kill()
        until(lambda: len(set(children(stack).values()) - set(first.values())) == 4 and stack.is_healthy())
        slow = stall()
        run = stack.api.ask(stack.model.script(slow))
        until(lambda: slow.requests)

        second = children(stack).values()
        with stack.api.stream(f"runs/{run}/events/"):
            os.killpg(stack.dev.pid, signal.SIGINT)
            assert stack.dev.wait(60) == 0
        assert not any(is_alive(each.pid) for each in second)
        assert "Traceback" not in stack.output()
        slow.gate.set()
        stack.start_dev()
        assert stack.api.ended(run)["attempts"] == 1


def test_the_printed_login_opens_the_admin_where_a_button_aborts_a_run():
    chromium = chromium_program()
    with Stack() as stack, sync_playwright() as playwright:
        stack.start_dev()
        slow = stall()
        run = stack.api.ask(stack.model.script(slow))
        until(lambda: slow.requests)
        page, failures = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("response", lambda answer: answer.status < 400 or failures.append(answer.url))
        address, name, _, password = stack.printed("Admin")
        page.goto(f"{address}jobs/run/{run}/change/")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        page.get_by_role("button", name="Abort").click()
        expect(page.get_by_text(f"Aborted agent {run[:8]}.")).to_be_visible(timeout=30_000)
        assert stack.api.ended(run)["error"]["message"] == "Aborted by admin."
        assert [url for url in failures if "favicon" not in url] == []


def test_the_demo_plays_the_main_job():
    done = subprocess.run(
        [sys.executable, "-m", "examples.demo", "--exit"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    marks = [
        "scripted",
        "news-digest: succeeded",
        "database-report: succeeded",
        "triage-issues: succeeded",
        "done      2 x http__tracker__send",
        "proposed  2 x http__tracker__send",
        "#1  open    bug",
        "#3  open",
        "/admin/",
    ]
    places = [done.stdout.index(mark) for mark in marks]
    assert places == sorted(places)
