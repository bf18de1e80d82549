"""Pressing Connect in real Chromium, which decides for itself which cookies come back from another site."""

import re

from playwright.sync_api import expect, sync_playwright

from tests.harness.oauth_server import OAuthServer
from tests.harness.services import chromium_program
from tests.harness.stack import Stack

expect.set_options(timeout=30_000)


def log_in(page, stack):
    address, name, _, password = stack.printed("Admin")
    page.goto(address)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def test_a_user_connects_is_told_of_a_lapse_and_disconnects(migrated):
    chromium = chromium_program()
    with Stack() as stack, OAuthServer() as remote, sync_playwright() as playwright:
        remote.url = remote.url.replace("127.0.0.1", "localhost")  # another site than the console's
        stack.begin_with(migrated)
        stack.start_dev()
        api, page = stack.api, playwright.chromium.launch(executable_path=chromium).new_page()
        api.post("mcp-servers/", name="tracker", **remote.fields)
        log_in(page, stack)
        page.locator("summary", has_text=re.compile("^You$")).click()
        page.get_by_role("link", name="Connected accounts").click()
        page.get_by_role("button", name="Connect", exact=True).click()
        page.get_by_role("button", name="Allow").click()
        expect(page.get_by_text("is connected to tracker.")).to_be_visible()
        task = api.task("mcp_tool", {"server": "tracker", "tool": "whoami"})
        assert api.run_now(task)["result"]["text"] == "ada with ***"

        remote.end_grants()
        assert api.run_now(task)["error"]["code"] == "not_connected"
        page.get_by_role("link", name="Home").first.click()
        page.get_by_role("link", name="tracker for").click()
        expect(page.get_by_text("tracker has lapsed")).to_be_visible()
        page.get_by_role("button", name="Disconnect").click()
        expect(page.get_by_text("is disconnected from tracker.")).to_be_visible()
