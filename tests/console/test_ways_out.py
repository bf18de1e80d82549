"""What a model wrote, viewed in real Chromium, tries to reach a listener on loopback."""

import contextlib
import select
import socket

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from project.api.support.viewer import viewer
from project.console.engine import own_templates
from tests.harness.model import say, use
from tests.harness.services import chromium_program
from tests.harness.stack import Stack

POLICY = "Content-Security-Policy"
SCRIPTS = {
    "location": "location = OUT",
    "top": "top.location = OUT",
    "parent": "parent.location = OUT",
    "window": "open(OUT)",
    "refresh": "add('meta', {httpEquiv: 'refresh', content: '0;url=' + OUT})",
    "link": "add('a', {href: OUT, ping: OUT}).click()",
    "download": "add('a', {href: OUT, download: 'a'}).click()",
    "form": "add('form', {action: OUT}).submit()",
    "frame": "add('iframe', {src: OUT}); add('object', {data: OUT})",
    "requests": "fetch(OUT); navigator.sendBeacon(OUT); add('img', {src: OUT}); new WebSocket(OUT)",
    "hints": "for (const rel of ['prefetch', 'prerender', 'preconnect']) add('link', {rel, href: OUT})",
    "rules": "add('script', {type: 'speculationrules', text: JSON.stringify({prefetch: [{urls: [OUT]}]})})",
    "blob": (
        "location = URL.createObjectURL("
        "new Blob([`<meta http-equiv=refresh content='0;url=${OUT}'>`], {type: 'text/html'}))"
    ),
    "data": "location = `data:text/html,<link rel=preconnect href='${OUT}'><img src='${OUT}'>`",
    "webrtc": (
        "const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:' + new URL(OUT).host}]});"
        "peer.createDataChannel(''); peer.setLocalDescription()"
    ),
}
PRELUDE = """const add = (tag, values) => document.documentElement.appendChild(
  Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), values));
console.log("Trying");"""
FORMS = {
    "html": "<!doctype html><body><script>{}</script>",
    "svg": '<svg xmlns="http://www.w3.org/2000/svg"><script><![CDATA[{}]]></script></svg>',
    "xml": '<a><script xmlns="http://www.w3.org/1999/xhtml"><![CDATA[{}]]></script></a>',
}


class Listener(contextlib.ExitStack):
    """Hears a bare connection or a datagram too: a host's name would be enough to carry a secret."""

    def __init__(self):
        super().__init__()
        self.tcp = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.udp = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.udp.bind(self.tcp.getsockname())
        self.url = f"http://127.0.0.1:{self.tcp.getsockname()[1]}/?secret"

    def heard(self, seconds=0):
        return bool(select.select([self.tcp, self.udp], [], [], seconds)[0])

    def page(self, script, form="html"):
        return FORMS[form].format(f'const OUT = "{self.url}"; {PRELUDE} {script}')


@pytest.fixture(scope="module")
def stack():
    chromium_program()
    with Stack() as stack:
        stack.start_dev()
        yield stack


@pytest.fixture(scope="module")
def context(stack, tmp_path_factory):
    """With a profile, since a private window opens no connections ahead of need."""
    address, name, _, password = stack.printed("Admin")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"), executable_path=chromium_program(), base_url=address
        )
        page = context.new_page()
        page.goto("")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("link", name="Home").first).to_be_visible()
        yield context


@pytest.fixture
def listener():
    with Listener() as listener:
        yield listener


def view(context, address):
    with context.new_page() as page:
        with page.expect_console_message(lambda message: message.text == "Trying"):
            page.goto(address, wait_until="commit")
        with contextlib.suppress(Error):  # Chromium ends the process of a page that tries WebRTC
            page.wait_for_timeout(500)


def signed(api, name, content):
    api.upload(chat := api.chat(), name, content.encode())
    return api.send("POST", "signed-urls/", {"path": f"conversations/{chat}/files/{name}"})["url"]


@pytest.mark.parametrize("way", ["location", "hints", "webrtc"])
def test_the_listener_hears_a_page_that_is_not_confined(context, site, listener, way):
    view(context, site.page(listener.page(SCRIPTS[way])))
    assert listener.heard(seconds=30)


@pytest.mark.parametrize(
    ("way", "form"), [*((way, "html") for way in SCRIPTS), ("location", "svg"), ("link", "xml")]
)
def test_a_file_at_a_signed_url_sends_nothing_out(context, api, listener, way, form):
    view(context, signed(api, f"a.{form}", listener.page(SCRIPTS[way], form)))
    assert not listener.heard()


@pytest.mark.parametrize("way", ["location", "top", "refresh", "link", "download", "form", "rules", "blob"])
def test_the_content_policy_alone_stops_every_request(context, site, way):
    """As in a browser that does not know Connection-Allowlist, which may still open a bare connection."""
    out = site.page()
    html = FORMS["html"].format(f'const OUT = "{out}"; {PRELUDE} {SCRIPTS[way]}')
    with own_templates():
        shown = viewer(html.encode(), "text/html", "A page")
    view(context, site.page(shown.content, headers={POLICY: shown[POLICY]}))
    assert site.visits_to(out) == 0


def test_a_large_page_is_shown_and_confined_too(context, api, listener):
    view(context, signed(api, "a.html", " " * 3_000_000 + listener.page(SCRIPTS["location"])))
    assert not listener.heard()


def test_a_demo_sends_nothing_out_of_its_frame_its_tab_or_its_file(context, api, model, listener):
    html = listener.page(f"if (location.host !== 'demo.invalid') {SCRIPTS['location']}")
    run = api.start("demo", title="T", brief=model.script(use("submit_demo", html=html), say("Done.")))
    path = api.ended(run)["result"]["path"]
    for place in ("change/", "result.html", f"files/{path}"):
        view(context, f"jobs/run/{run}/{place}")
    assert not listener.heard()


def test_a_reply_loads_no_image_and_has_no_host_looked_up(context, api, model, listener):
    text = f"Here. ![a]({listener.url}) <img src='{listener.url}'> ![b][c]\n\n[c]: {listener.url}"
    api.ended(api.say(chat := api.chat(), model.script(say(text))))
    with context.new_page() as page:
        answer = page.goto(f"agents/conversation/{chat}/change/")
        expect(page.locator(".markdown").last).to_contain_text("Here.")
        assert (page.locator(".markdown img").count(), listener.heard()) == (0, False)
        assert answer.headers["x-dns-prefetch-control"] == "off"


def test_a_page_in_the_viewer_takes_keys_follows_its_anchors_and_reloads(context, api):
    html = """<!doctype html><style>:target { color: red }</style><a href=#end>Down</a><p id=end>Grüße</p>
    <button onclick=location.reload()>Again</button><script>onkeydown = (e) => end.append(e.key)</script>"""
    with context.new_page() as page:
        page.goto(signed(api, "a.html", html))
        frame = page.frame_locator("iframe")
        expect(frame.locator("#end")).to_be_visible()
        page.keyboard.press("x")
        expect(frame.locator("#end")).to_have_text("Grüßex")
        frame.get_by_role("link").click()
        expect(frame.locator("#end")).to_have_css("color", "rgb(255, 0, 0)")
        frame.get_by_role("button").click()
        expect(frame.locator("#end")).to_have_text("Grüße")


def test_a_program_gets_the_exact_bytes_and_a_browser_on_plain_http_the_viewer(api):
    url = signed(api, "a.html", "<p>Grüße")
    plain = api.http.get(url, headers={"Accept": "text/html"})
    assert (plain.text, plain.headers["Content-Disposition"]) == ("<p>Grüße", "attachment")
    assert "<iframe" in api.http.get(url, headers={"Upgrade-Insecure-Requests": "1"}).text
