"""deploy/nginx.conf in front of `nightcrew dev`, with only its paths, names and ports replaced."""

import re
import ssl
import subprocess

import httpx2
import pytest

from tests.harness.client import Client
from tests.harness.model import stall
from tests.harness.protocols import McpClient, openai_client, programs_token
from tests.harness.services import program
from tests.harness.stack import ROOT, Stack
from tests.harness.waiting import free_port, listens, until

UPLOAD_LIMIT = 100_000_000
MAIN = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    include site.conf;
}
"""


def certify(folder):
    """Returns a context that trusts the new certificate alone."""
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = "-keyout privkey.pem -out fullchain.pem"
    subprocess.run([program("openssl"), *request.split(), *files.split()], cwd=folder, check=True)
    return ssl.create_default_context(cafile=folder / "fullchain.pem")


def start_nginx(stack, nginx, port):
    site = (ROOT / "deploy/nginx.conf").read_text()
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "nightcrew.example.com": "127.0.0.1",
        "/etc/ssl/nightcrew": str(stack.folder),
        "http://127.0.0.1:8000": stack.url,
    }.items():
        assert theirs in site
        site = site.replace(theirs, ours)
    (stack.folder / "site.conf").write_text(site)
    (stack.folder / "nginx.conf").write_text(MAIN)
    process = stack.launch("nginx", [nginx, "-p", stack.folder, "-c", "nginx.conf", "-e", "stderr"], {})
    until(lambda: listens(port) or process.poll() is not None)
    assert process.poll() is None, stack.output(process)


@pytest.fixture(scope="module")
def stack():
    nginx, port = program("nginx", "/usr/sbin/nginx"), free_port()
    public = f"https://127.0.0.1:{port}"
    with Stack(NIGHTCREW_PUBLIC_URL=public, NIGHTCREW_WORKSPACE_MB=None) as stack:
        stack.start_dev()
        stack.public, stack.trust = public, certify(stack.folder)
        start_nginx(stack, nginx, port)
        yield stack


def connect(stack, path="", **options):
    return httpx2.Client(
        base_url=stack.public + path, verify=stack.trust, trust_env=False, timeout=60, **options
    )


@pytest.fixture
def browser(stack):
    with connect(stack, follow_redirects=True) as client:
        yield client


@pytest.fixture
def api(stack):
    client = Client(stack.public, token="")
    with connect(stack, "/api/v1/", headers=stack.api.http.headers) as client.http:
        yield client


def log_in(stack, browser, origin):
    page = browser.get("/admin/")
    form = {
        "username": "admin",
        "password": stack.printed("Admin")[-1],
        "csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1],
    }
    return browser.post(page.url, data=form, headers={"Origin": origin})


def test_the_console_takes_a_login_from_its_own_origin_alone(stack, browser):
    assert log_in(stack, browser, "https://elsewhere.example").status_code == 403
    home = log_in(stack, browser, stack.public)
    assert (home.status_code, home.url) == (200, f"{stack.public}/admin/")
    assert {cookie.secure for cookie in browser.cookies.jar} == {True}


def test_the_consoles_static_files_are_served(stack, browser):
    paths = re.findall(r'"(/static/[^"]+\.(?:css|js))"', log_in(stack, browser, stack.public).text)
    kinds = {browser.get(path).raise_for_status().headers["Content-Type"].split(";")[0] for path in paths}
    assert kinds == {"text/css", "text/javascript"}


def test_links_lead_back_through_the_proxy(stack, api):
    api.chat()
    api.chat()
    assert api.get("conversations/?limit=1")["next"].startswith(f"{stack.public}/api/v1/")


def test_an_upload_at_the_limit_passes(api):
    api.upload(chat := api.chat(), "big", bytes(UPLOAD_LIMIT))
    assert len(api.download(chat, "big")) == UPLOAD_LIMIT


@pytest.mark.parametrize(
    ("size", "headers", "status"),
    [(UPLOAD_LIMIT + 1, {}, 413), (UPLOAD_LIMIT, {"Authorization": "Bearer revoked"}, 401)],
)
def test_an_upload_that_is_refused_unread_gets_nightcrews_own_answer(api, size, headers, status):
    answer = api.http.put(f"conversations/{api.chat()}/files/big", content=bytes(size), headers=headers)
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, "application/problem+json")


def test_events_arrive_while_their_run_is_still_going(api, model):
    run = api.ask(model.script(reply := stall()))
    with api.stream(f"runs/{run}/events/") as frames:
        statuses = (frame["data"]["data"]["status"] for frame in frames if frame["event"] == "status")
        assert (next(statuses), next(statuses), api.run(run)["status"]) == ("queued", "running", "running")
        reply.gate.set()
        assert list(statuses) == ["succeeded"]


def test_mcp_and_openai_clients_are_served_through_the_proxy_and_beside_it(stack):
    for url in stack.public, stack.url:
        given = {"url": url, "token": programs_token(stack.api), "verify": stack.trust}
        assert McpClient(**given).call("list_tasks")["tasks"] == []
        asked = {"model": "default", "messages": [{"role": "user", "content": "Hello."}]}
        assert openai_client(**given).chat.completions.create(**asked).choices[0].message.content == "Noted."
