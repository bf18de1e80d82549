"""examples/shop, with the built wheel beside it: its own tests, and then its real processes."""

import re
import shutil
import subprocess
import sys

import pytest
import redis
from playwright.sync_api import expect, sync_playwright

from tests.harness.client import Client
from tests.harness.model import say, use
from tests.harness.services import PostgreSQL, Redis, chromium_program
from tests.harness.stack import ROOT, Stack
from tests.harness.waiting import free_port, listens, until
from tests.shipping.test_install import UV, run


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    shutil.copytree(ROOT / "examples/shop", folder, dirs_exist_ok=True)
    run(UV, "venv", "--quiet", "--python", sys.executable, folder / ".venv")
    run(UV, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    wanted = (
        "--constraint",
        ROOT / "constraints.txt",
        "pytest-django",
        f"{next(folder.glob('*.whl'))}[postgresql]",
    )
    run(UV, "pip", "install", "--quiet", "--python", folder / ".venv", *wanted)
    return folder


@pytest.fixture
def stack():
    with (
        PostgreSQL(False) as postgres,
        Redis() as cache,
        Stack(DATABASE_URL=postgres.url, REDIS_URL=cache.url) as stack,
    ):
        yield stack


def test_its_own_tests_pass(shop, tmp_path):
    subprocess.run([shop / ".venv/bin/pytest", "-q"], cwd=shop, env={"SHOP_DATA": str(tmp_path)}, check=True)


def test_a_customer_gets_a_refund_that_staff_approve_on_postgresql_and_a_shared_redis(shop, stack):
    port, model = free_port(), stack.model
    variables = stack.variables | {"SHOP_DATA": str(stack.folder / "shop"), "PYTHONPATH": ""}
    variables["CELERY_BROKER_URL"] = broker = variables["REDIS_URL"]
    manage = [shop / ".venv/bin/python", shop / "manage.py"]

    def command(*words):
        return subprocess.check_output([*manage, *words], env=variables, text=True)

    command("migrate")
    command("open_shop")
    for words in (["worker"], ["beat"], ["runserver", "--noreload", str(port)]):
        stack.launch(words[0], [*manage, *words], variables)
    until(lambda: listens(port))
    site = f"http://127.0.0.1:{port}"
    prompt = model.script(
        use("list_orders"), use("refund", order=1), say("I have asked."), say("It is refunded.")
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_program())
        customer, staff, faults = browser.new_page(), browser.new_page(), []
        staff.on("pageerror", faults.append)
        staff.on("response", lambda answer: answer.status < 400 or faults.append(answer.url))
        for page, name, address in (customer, "customer", "/"), (staff, "staff", "/crew/admin/"):
            page.goto(site + address)
            page.get_by_label("Email").fill(f"{name}@shop.example")
            page.get_by_label("Password").fill("shop")
            page.get_by_role("button", name=re.compile("Sign in|Log in")).click()
        customer.get_by_label("Your message").fill(prompt)
        with customer.expect_navigation():
            customer.get_by_role("button", name="Send").click()
        until(lambda: customer.reload() and "I have asked." in customer.content(), 40)
        staff.get_by_role("link", name="Waiting for you").first.click()
        expect(staff.get_by_text("Refund order 1, A kettle for $30.00.")).to_be_visible()
        staff.get_by_role("button", name="Approve", exact=True).click()
        until(lambda: customer.reload() and "It is refunded." in customer.content())
        staff.locator("summary", has_text="Knowledge").click()
        for name in ("Memories", "Conversations", "Runs", "Tasks", "Agents", "Usage", "Home"):
            staff.get_by_role("link", name=name).first.click()
        assert faults == []
    assert redis.Redis.from_url(broker).llen("celery") == 1  # the shop's own task, in its own queue

    api = Client(f"{site}/crew", command("token", "support@shop.example").strip())
    task = api.task("agent", {"prompt": "Tick."}, cron="* * * * * *")
    ticked = until(lambda: api.list("runs/", task=task, status="succeeded"))[0]
    with api.stream(f"conversations/{ticked['transcript']}/events/") as frames:  # which never ends
        assert next(frames)["event"] == "status"
