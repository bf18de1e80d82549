"""MCP and the OpenAI endpoint in examples/shop, under its prefix, with Django's own WSGI and ASGI."""

import subprocess
import sys

import pytest

from tests.harness.client import Client
from tests.harness.model import say, stall, use
from tests.harness.protocols import McpClient, hanging_up, openai_client
from tests.harness.stack import ROOT, Stack
from tests.harness.waiting import free_port, listens, until

MANAGE = [sys.executable, ROOT / "examples/shop/manage.py"]
UVICORN = [sys.executable, "-m", "uvicorn", "--factory", "django.core.asgi:get_asgi_application"]


@pytest.fixture(scope="module")
def stack():
    with Stack(DJANGO_SETTINGS_MODULE="shop.settings", PYTHONPATH=ROOT / "examples/shop") as stack:
        variables = stack.variables | {"SHOP_DATA": str(stack.folder / "shop")}
        for words in ["migrate"], ["open_shop"], ["token", "support@shop.example", "--scopes", "read,run"]:
            printed = subprocess.check_output([*MANAGE, *words], env=variables, text=True)
        wsgi, asgi = free_port(), free_port()
        stack.launch("worker", [*MANAGE, "worker"], variables)
        stack.launch("wsgi", [*MANAGE, "runserver", "--noreload", wsgi], variables)
        stack.launch("asgi", [*UVICORN, "--port", asgi], variables)
        until(lambda: listens(wsgi) and listens(asgi))
        stack.token = printed.strip()
        stack.urls = {"wsgi": f"http://127.0.0.1:{wsgi}/crew", "asgi": f"http://127.0.0.1:{asgi}/crew"}
        yield stack


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("server", ["wsgi", "asgi"])
def test_an_mcp_client_starts_an_agent_and_reads_its_file(stack, model, server, mode):
    mcp = McpClient(stack.urls[server], stack.token, mode)
    prompt = model.script(use("write_file", path="a.txt", content="Tides."), say("Saved."))
    run = mcp.ended(mcp.call("start_agent", prompt=prompt))
    assert (run["result"]["text"], "/crew/admin/" in run["url"]) == ("Saved.", True)
    assert mcp.call("read_file", id=run["id"], path="a.txt")["text"] == "Tides."


@pytest.mark.parametrize("server", ["wsgi", "asgi"])
def test_an_openai_client_gets_an_answer_whole_or_streamed(stack, model, server):
    client = openai_client(stack.urls[server], stack.token)
    asked = {"model": "default", "messages": [{"role": "user", "content": model.script(say("High tide."))}]}
    assert "default" in [each.id for each in client.models.list()]
    assert client.chat.completions.create(**asked).choices[0].message.content == "High tide."
    chunks = client.chat.completions.create(**asked, stream=True)
    assert "".join(each.choices[0].delta.content or "" for each in chunks).endswith("High tide.")


@pytest.mark.parametrize(("server", "stream"), [("asgi", False), ("asgi", True), ("wsgi", True)])
def test_a_hang_up_aborts_the_run(stack, model, server, stream):
    api = Client(stack.urls[server], stack.token)
    with hanging_up(stack.urls[server], stack.token, model.script(reply := stall()), stream):
        until(lambda: reply.requests)
    assert api.ended(api.list("runs/")[0]["id"])["status"] == "aborted"
