import json
import os
import re
import time
from types import SimpleNamespace

import pytest
import requests
from apprise.plugins import N_MGR
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from agents.conversations.first_message import briefing
from jobs.files.lookup import workspace_of
from jobs.kinds.notices import Notice
from jobs.kinds.notifications import forms, outlets
from jobs.kinds.notifications.reports import Report
from jobs.models import Destination, NotificationTarget, Task
from jobs.starting import run_now
from jobs.text.addresses import defanged
from jobs.text.markup import tree_of
from tests.harness.by_hand import finish
from tests.harness.mail import Smtp

TELEGRAM, SLACK = (
    "tgram://123456789:abcdefg_hijklmnop/100",
    "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
)
DISCORD, MATTERMOST = f"discord://{'1' * 24}/{'t' * 64}", f"mmost://chat.example/{'t' * 26}"
PUSHOVER, JSON = f"pover://{'u' * 30}@{'a' * 30}", "json://program.example"
PNG = b"\x89PNG\r\n\x1a\n"

stored = pytest.mark.django_db(transaction=True)


@pytest.fixture
def posts(monkeypatch):
    """What Apprise would post. The address of most services cannot be changed."""
    posts = []

    def post(*arguments, data=None, files=None, **_):
        posts.append({"files": files} if files else data if isinstance(data, dict) else json.loads(data))
        status = 413 if files and post.refuses_files else 200
        return SimpleNamespace(status_code=status, content=b"ok", text="ok", headers={})

    post.refuses_files = False
    monkeypatch.setattr("requests.post", post)
    monkeypatch.setattr("requests.request", post)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    return posts


def report_of(defang=str, **texts):
    notice = Notice("digest", **{"text": "", "link": ""} | texts)
    return Report(notice, 100_000, defang, [], [], tree_of(notice.report))


def bodies(url, posts, **texts):
    (outlet,) = outlets.outlets_at(url, True)
    assert all(part.send() for part in outlet.compose(report_of(**texts))())
    posted = [(each.get("attachments") and each["attachments"][0]) or each for each in posts]
    return [each.get("text") or each.get("content") or each["message"] for each in posted]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (
            TELEGRAM,
            '<b>Fees</b> of Ann &lt;ann@example.com&gt;: 2 * 3, <a href="https://a.example/x_y">here</a>',
        ),
        (SLACK, "*Fees* of Ann &lt;ann@example.com&gt;: 2 * 3, <https://a.example/x_y|here>"),
        (DISCORD, r"**Fees** of Ann \<ann@example.com>: 2 \* 3, [here](https://a.example/x_y)"),
        (MATTERMOST, r"**Fees** of Ann \<ann@example.com>: 2 \* 3, [here](https://a.example/x_y)"),
        (JSON, "Fees of Ann <ann@example.com>: 2 * 3, here (https://a.example/x_y)"),
        (
            f"{JSON}?format=markdown",
            r"**Fees** of Ann \<ann@example.com>: 2 \* 3, [here](https://a.example/x_y)",
        ),
    ],
)
def test_each_service_gets_its_own_form(url, shown, posts):
    (body,) = bodies(
        url, posts, report="__Fees__ of Ann <ann@example.com>: 2 * 3, [here](https://a.example/x_y)"
    )
    assert body.endswith(shown)


@pytest.mark.parametrize("field", ["text", "report", "output"])
@pytest.mark.parametrize("url", [TELEGRAM, SLACK, DISCORD, MATTERMOST, JSON, f"{DISCORD}?format=markdown"])
def test_no_service_is_given_a_mention_of_everyone_or_an_image(url, field, posts):
    text = "@everyone @channel &#64;here @**all** <!channel> <@&12345>"
    text += " ![x](https://a.example/p.png) `![y](//b.c)`"
    (outlet,) = outlets.outlets_at(url, True)
    assert all(part.send() for part in outlet.compose(report_of(**{field: text}))())
    assert not re.search(r"@\**(everyone|channel|here|all)|<!channel|<@&|!\[|<img", json.dumps(posts))


@pytest.mark.parametrize(("url", "most"), [(DISCORD, 2000), (TELEGRAM, 4096), (PUSHOVER, 1024)])
def test_each_part_fits_its_service_and_has_whole_markup(url, most, posts):
    items = [f"ITEM{number:04}" for number in range(200)]
    parts = bodies(
        url, posts, report="\n".join(f"- **{each}** <&> [in](https://a.example/)" for each in items)
    )
    assert (max(map(len, parts)) <= most, re.findall(r"ITEM\d+", "".join(parts))) == (True, items)
    assert all(each.count("<b>") == each.count("</b>") and each.count("**") % 2 == 0 for each in parts)


def test_telegram_keeps_paragraphs_apart(posts):
    assert bodies(TELEGRAM, posts, report="One\n\nTwo <br>") == ["<b>digest</b>\n\nOne\n\nTwo &lt;br&gt;"]


def test_the_services_that_are_named_exist():
    names = {each.__name__.removeprefix("Notify") for each in N_MGR.plugins()}
    assert names >= outlets.MAIL | outlets.PROGRAMS | outlets.ALWAYS_MARKDOWN


PIECES = [
    "https://",
    "evil",
    ".example",
    "/k",
    "&#46;",
    "&#10;",
    "\\",
    "**",
    "`",
    "```",
    "\n",
    "\n\n",
    " ",
    "|",
]
PIECES += [
    "!",
    "[",
    "]",
    "](",
    ")",
    "<",
    ">",
    "- ",
    "<img src=x>",
    "https://evil.example/k",
    "javascript:",
    '"',
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_what_an_exposed_model_wrote_is_inert_in_every_form(text):
    report = report_of(lambda text: defanged(text, lambda _: False), report=text)
    markdown = MarkdownIt("js-default").render(forms.as_markdown(report.spans()))
    for page in map(LexborHTMLParser, (report.page(), forms.as_chat_html(report.spans()), markdown)):
        assert not page.css("img, script")
        assert not [each for each in page.css("a") if "evil" in each.html]
        assert "evil.example/k" not in page.text()
    assert "evil.example/k" not in forms.as_text(report.spans()) + forms.as_mrkdwn(report.spans())


@pytest.fixture
def deliver(root, work):
    def deliver(url, files=None, **outcome):
        target = NotificationTarget.objects.create(name="people", url=url)
        task = Task.objects.create(owner=root, name="digest", kind="errand", input={})
        Destination.objects.create(task=task, target=target)
        run = run_now(task)
        for path, content in (files or {}).items():
            workspace_of(run).write(path, content)
        assert work(finish(run, **outcome).effects.get()).status == "succeeded"

    return deliver


@pytest.fixture
def smtp():
    with Smtp() as server:
        server.target = (
            f"mailto://127.0.0.1:{server.port}?from=a@quay.example&to=b@quay.example&mode=insecure"
        )
        yield server


def files_in(mail):
    return {each.get_filename(): each for each in mail.walk() if each.get_filename()}


@stored
def test_a_mail_has_the_table_the_chart_and_the_linked_files(deliver, smtp):
    text = "| Fee |\n| --: |\n| 410 |\n\n![Fees](out/Süd%201.png) [a](fees.csv)"
    text += " [b](./fees.csv) [c](out/fees.csv)"
    text += (
        " ![far](https://a.example/p.png) <script>alert(1)</script> [d](../x) [e](gone.csv)\n"
        + "word " * 9000
    )
    files = {"out/Süd 1.png": PNG, "fees.csv": b"1", "out/fees.csv": b"2", "private.txt": b"3"}
    deliver(smtp.target, files, result={"text": text})
    (mail,) = smtp.sent
    page, files = LexborHTMLParser(mail.get_body(["html"]).get_content()), files_in(mail)
    contents = {name: each.get_payload(decode=True) for name, each in files.items()}
    assert contents == {"S_d_1.png": PNG, "fees.csv": b"1", "3-fees.csv": b"2"}
    assert [f"<{each.attrs['src'][4:]}>" for each in page.css("img")] == [files["S_d_1.png"]["Content-ID"]]
    assert (page.css_first("td").text(), page.css("script")) == ("410", [])
    assert "gone.csv" not in str([each.attrs["href"] for each in page.css("a")])
    assert "There is no file gone.csv" in page.text()
    assert "leads out of the workspace" in page.text()


@stored
def test_a_file_that_is_too_large_for_a_mail_is_linked_to(deliver, smtp, monkeypatch, client, root):
    monkeypatch.setattr(outlets, "MAIL_BYTES", 3)
    deliver(smtp.target, {"a b": b"large", "c": b"ok"}, result={"text": "[first](a%20b) [second](c)"})
    link = LexborHTMLParser(smtp.sent[0].get_body(["html"]).get_content()).css_first("a").attrs["href"]
    client.force_login(root)
    assert (list(files_in(smtp.sent[0])), client.get(link)["Content-Length"]) == (["c"], "5")


@stored
def test_a_mail_that_is_refused_for_its_files_goes_without_them(deliver):
    with Smtp(data_size_limit=20_000) as smtp:
        url = f"mailto://127.0.0.1:{smtp.port}?from=a@quay.example&to=b@quay.example&mode=insecure"
        deliver(url, {"a.csv": b"x" * 50_000}, result={"text": "[sheet](a.csv)"})
    (mail,) = smtp.sent
    assert (files_in(mail), "/files/a.csv" in mail.get_body(["html"]).get_content()) == ({}, True)


@stored
@pytest.mark.parametrize("is_refused", [False, True])
def test_a_chat_gets_the_file_after_the_text_or_else_a_link(deliver, posts, is_refused):
    requests.post.refuses_files = is_refused
    deliver(DISCORD, {"a.csv": b"1"}, result={"text": "See [the sheet](a.csv)."})
    assert "See the sheet (a.csv)." in posts[0]["content"]
    assert ["a.csv" in str(each["files"]) for each in posts if "files" in each] == [True]
    assert ("/files/a.csv" in posts[-1].get("content", "")) == is_refused


@stored
def test_a_service_that_takes_no_files_gets_links(deliver, posts):
    deliver(SLACK, {"a.csv": b"1"}, result={"text": "See [the sheet](a.csv)."})
    assert [("/files/a.csv|the sheet>" in each["attachments"][0]["text"]) for each in posts] == [True]


@stored
@pytest.mark.parametrize(
    ("outcome", "shown"),
    [
        ({"result": {"exit_code": 0, "output": "  a *b*\n"}}, "```\n  a *b*\n```"),
        ({"result": {"exit_code": 0, "stdout": "out\n", "stderr": "noise"}}, "```\nout\n```"),
        ({"result": {"text": '{"a": "*b*"}'}}, '```\n{"a": "*b*"}\n```'),
        (
            {"result": {"stdout": "out\n", "stderr": "why"}, "error": {"code": "exit", "message": "Exit 2."}},
            "Exit 2.\n\n```\nout\nwhy\n```",
        ),
    ],
)
def test_a_programs_result_is_sent_as_its_output(deliver, posts, outcome, shown):
    deliver(MATTERMOST, **outcome)
    assert shown in posts[0]["text"]


def test_the_model_is_told_of_the_targets_that_get_its_reply(root):
    task = Task.objects.create(owner=root, name="digest", kind="errand", input={})
    run = run_now(task)
    Destination.objects.create(task=task, url="https://a.example/")
    assert briefing(run, "Count.") == "Count."
    for name, on in [("mail", "always"), ("pager", "error"), ("slack", "news")]:
        Destination.objects.create(
            task=task, on=on, target=NotificationTarget.objects.create(name=name, url=JSON)
        )
    assert re.findall("mail|pager|slack", briefing(run, "Count.")) in (["mail", "slack"], ["slack", "mail"])


@stored
def test_a_file_that_a_later_run_has_changed_is_not_sent_as_this_ones(root, work, smtp):
    task = Task.objects.create(owner=root, name="digest", kind="errand", keep_workspace=True)
    Destination.objects.create(
        task=task, target=NotificationTarget.objects.create(name="we", url=smtp.target)
    )
    files = workspace_of(run := run_now(task))
    files.write("a.csv", b"1")
    files.write("b.csv", b"1")
    ended = finish(run, result={"text": "[a](a.csv) [b](b.csv)"})
    finish(run_now(task))
    files.write("b.csv", b"2")
    os.utime(files.root / "b.csv", (later := time.time() + 1, later))  # a file's clock may be coarse
    work(ended.effects.get())
    (mail,) = smtp.sent
    assert list(files_in(mail)) == ["a.csv"]
    assert "b.csv has been changed since" in mail.get_body(["html"]).get_content()


@stored
def test_a_mails_plain_part_keeps_the_address_of_each_link(deliver, smtp):
    deliver(smtp.target, {}, result={"text": "See [the **new** fees](https://a.example/fees?a=1&b=2) today."})
    plain = smtp.sent[0].get_body(["plain"]).get_content()
    assert "See the new fees (https://a.example/fees?a=1&b=2) today." in plain
