"""Collections: filling them, indexing them, and who sees what of them."""

import io
import os
import re
import shutil
import uuid
import zipfile

import pytest
from django.core.management import call_command
from django.test import Client
from rest_framework.test import APIClient

from agents.conversations.turns import say as tell
from agents.models import Agent, Collection, Conversation, Skill
from agents.search import collections
from agents.search.citations import citations_in
from agents.search.index import Index
from agents.tools.results import quoted
from jobs.conf import conf
from jobs.models import Run, Upload
from jobs.models.sources import read_watch
from jobs.outcomes import Refused
from jobs.runs import exposure, lifecycle
from jobs.starting import start
from project.console.text import markdown
from project.upkeep.erasure import erase_user
from tests.harness.model import say, use
from tests.harness.pdfs import lines, locked, pdf_of
from tests.harness.samples import zipped

LEAVE = b"# Leave\n\nYou may carry over five unused days. See https://hr.example.org/leave"
POLICY = pdf_of(lines("Contents."), lines("Mileage is refunded at thirty cents."))
HR = "/api/v1/collections/hr/"


@pytest.fixture(autouse=True)
def quickly(tmp_path, monkeypatch):
    conf.home = tmp_path / "home"
    monkeypatch.setattr("agents.builtins.collections.QUIET_SECONDS", 0)


def client_of(user):
    (client := APIClient()).force_authenticate(user)
    return client


@pytest.fixture
def rest(user):
    return client_of(user)


@pytest.fixture
def hr(user, rest):
    assert rest.post("/api/v1/collections/", {"name": "hr"}, format="json").status_code == 201
    put(rest, "leave.md", LEAVE)
    return Collection.objects.get()


@pytest.fixture
def index(work):
    return lambda: work(Run.objects.live().get(kind="index"))


@pytest.fixture
def ask(user, scripted, work):
    def ask(*steps, listed=("hr",), **fields):
        agent, _ = Agent.objects.update_or_create({"collections": list(listed)}, owner=user, name="clerk")
        chat = Conversation.objects.create(owner=user, agent=agent, **fields)
        run = work(tell(chat, scripted.script(*steps)).run)
        return run, [each.text for each in run.messages.filter(role="tool").order_by("position")]

    return ask


def put(rest, path, content):
    assert rest.put(f"{HR}files/{path}", content, content_type="application/octet-stream").status_code < 300


def unzip(rest, content):
    return rest.post(f"{HR}zip/", content, content_type="application/zip")


def paths_in(collection):
    return [each.path for each in collection.files.files()]


def test_one_run_indexes_many_uploads_and_says_what_it_could_not_read(hr, rest, index):
    put(rest, "policy.pdf", POLICY)
    put(rest, "locked.pdf", locked())
    assert rest.get(f"{HR}index/").json()["pending"] == 3
    assert index().result == {"files": 3, "problems": 1}
    state = rest.get(f"{HR}index/").json()
    assert state["problems"] == [{"path": "locked.pdf", "problem": "It is locked with a password."}]
    found = rest.get(f"{HR}search/", {"query": "refund"}).json()
    assert ([(each["path"], each["page"]) for each in found["passages"]], found["complete"]) == (
        [("policy.pdf", 2)],
        True,
    )


def test_every_file_tool_sees_a_collection_and_a_skill(user, hr, index, ask):
    index()
    skill = Skill.objects.create(owner=user, name="forms", description="d", text="t")
    skill.replace_files({"docs/unused.md": b"Unused forms are shredded."})
    steps = [
        use("search_files", query="unused"),
        use("list_files"),
        use("list_files", folder="/skills"),
        use("read_file", path="/collections/hr/leave.md"),
        use("write_file", path="/collections/hr/leave.md", content="x"),
        use("read_file", path="/collections/hr/../other/leave.md"),
    ]
    _, told = ask(*steps, loaded={"skills": [skill.pk], "rules": [], "tools": []})
    assert "/collections/hr/leave.md:1 " in told[0]
    assert "/skills/forms/docs/unused.md:1 " in told[0]
    assert "/collections/hr/, /skills/forms/" in told[1]
    assert told[2:4] == ["/skills/forms/docs/unused.md\t26", quoted(LEAVE.decode())]
    assert ("read-only" in told[4], "in no collection" in told[5]) == (True, True)


@pytest.mark.parametrize("how", [{"listed": []}, {"in_group": True}, {"overrides": {"within": ["default"]}}])
def test_it_is_not_seen_unless_every_agent_lists_it_nor_in_a_group(hr, index, ask, how):
    index()
    Agent.objects.get_or_create(owner=None, name="default")
    _, told = ask(
        use("search_files", query="unused"), use("read_file", path="/collections/hr/leave.md"), **how
    )
    assert (len(told), "five" in "".join(told)) == (2, False)


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(
    "step",
    [
        use("search_files", query="unused"),
        use("list_files", folder="/collections/hr"),
        use("read_file", path="/collections/hr/leave.md"),
    ],
)
def test_a_file_exposes_its_reader_unless_it_is_trusted(hr, rest, index, ask, step, trusted):
    put(rest, f"leave.md?trusted={trusted}", LEAVE)
    index()
    run, _ = ask(step)
    result = run.messages.get(role="tool")
    assert (bool(exposure.mark_of(run.pk)), result.private) == (not trusted, True)
    assert trusted or not result.addresses


def test_a_pdf_job_reads_from_a_collection_and_is_exposed(user, hr, rest, scripted, work):
    put(rest, "policy.pdf", POLICY)
    question = scripted.script(use("read_pages", pages=[2]), say("Thirty (p. 2)."))
    run = work(start("pdf", {"path": "/collections/hr/policy.pdf", "question": question}, principal=user))
    assert run.result["pages_read"] == [2]
    assert exposure.mark_of(run.pk)["by"] == "the upload /collections/hr/policy.pdf"


def test_after_an_abort_a_search_names_what_is_missing_and_shows_nothing_deleted(hr, rest, index, ask):
    index()
    put(rest, "new.md", b"Unused desks.")
    rest.delete(f"{HR}files/leave.md")
    lifecycle.abort(collections.latest_run(hr), "Enough.")
    _, (told,) = ask(use("search_files", query="unused"))
    assert ("five" in told, "left out, such as: /collections/hr/new.md" in told) == (False, True)
    assert rest.post(f"{HR}index/").status_code == 202
    assert index().result["files"] == 1


@pytest.mark.parametrize(
    "upset",
    [
        lambda hr: shutil.rmtree(hr.files.index_folder),
        lambda hr: os.utime(hr.files.root / "leave.md", (1, 1)),
    ],
    ids=["lost", "restored with other times"],
)
def test_a_search_has_the_index_made_again(hr, rest, index, upset):
    index()
    upset(hr)
    assert not rest.get(f"{HR}search/", {"query": "unused"}).json()["complete"]
    index()
    assert len(rest.get(f"{HR}search/", {"query": "unused"}).json()["passages"]) == 1


def test_citations_are_checked_and_open_at_their_place(user, hr, rest, index, ask):
    put(rest, "policy.pdf", POLICY)
    index()
    reply = (
        "[a](/collections/hr/policy.pdf#page=2) [b](/collections/hr/policy.pdf#page=1) /collections/hr/no.md"
    )
    run, _ = ask(use("search_files", query="mileage"), say(reply))
    remark = "not checked:\n- `/collections/hr/policy.pdf, page 1`\n- `/collections/hr/no.md`"
    assert run.result["text"] == run.messages.filter(role="assistant").latest("position").text
    assert run.result["text"].endswith(remark)
    user.is_staff = True
    user.save()
    (browser := Client()).force_login(user)
    page = browser.get(markdown(reply, run).split('"')[1].replace("&amp;", "&").partition("#")[0]).text
    assert page.partition('<mark id="cited"')[2].partition(">")[2].startswith("Mileage is refunded")
    assert "leave.md" in browser.get(f"/admin/agents/collection/{hr.pk}/change/?q=unused").text


def test_only_an_editor_changes_a_shared_collection(root, user, hr, rest):
    assert client_of(root).get(f"{HR}files/leave.md").status_code == 404
    Collection.objects.update(owner=None)
    assert rest.get(f"{HR}files/").status_code == 200
    refused = [rest.put(f"{HR}files/a"), rest.delete(f"{HR}files/leave.md"), unzip(rest, zipped({"a": "a"}))]
    user.is_staff = True
    user.save()
    (browser := Client()).force_login(user)
    for action in ("upload", "remove", "index", "trust-upload"):
        refused.append(browser.post(f"/admin/agents/collection/{hr.pk}/{action}/", {"path": "leave.md"}))
    assert {each.status_code for each in refused} == {403}


def test_a_listed_collection_stays_and_one_that_goes_leaves_nothing(user, hr, rest, index):
    index()
    Agent.objects.create(owner=user, name="clerk", collections=["hr"])
    with pytest.raises(Refused):
        hr.delete()
    assert rest.patch(HR, {"name": "other"}, format="json").status_code == 409
    assert Index(hr.files).path.exists()
    erase_user(user)
    assert (list(hr.files.folder.iterdir()), Upload.objects.exists()) == ([], False)


def with_raw_name(name):
    return zipped({"x" * len(name): "text"}).replace(b"x" * len(name), name)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Bücher/Übersicht.txt", "cp850"),
        ("Bücher/Übersicht.txt", "utf-8"),
        ("Документы/Договор поставки.txt", "cp866"),
        ("資料/お見積もりの確認について.txt", "cp932"),
        ("员工手册/年假管理规定.txt", "gb18030"),
    ],
)
def test_a_zips_names_are_read_as_their_system_wrote_them(hr, rest, name, encoding):
    assert unzip(rest, with_raw_name(name.encode(encoding))).json()["stored"] == [name]


def test_a_zip_leaves_out_clutter_and_what_is_unchanged(hr, rest):
    files = {"leave.md": LEAVE, "a\\b.md": "b", "__MACOSX/._b": "x", ".env": "KEY=1", "a/~$b.docx": "x"}
    answer = unzip(rest, zipped(files)).json()
    assert (answer["stored"], answer["unchanged"], len(answer["left_out"])) == (["a/b.md"], ["leave.md"], 3)


def bomb():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(3_000_000))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (zipped({"ok": "a", "../out": "a"}), 400),
        (zipped({"/etc/out": "a"}), 400),
        (zipped({"a": "a", "a/b": "b"}), 400),
        (zipped({"a": "a", "b": "text"})[:-30], 400),
        (b"", 400),
        (bomb(), 413),
    ],
    ids=["up", "absolute", "file and folder", "cut off", "empty", "bomb"],
)
def test_a_bad_zip_is_refused_whole(hr, rest, content, status):
    conf.workspace_bytes = 1_000_000
    assert (unzip(rest, content).status_code, paths_in(hr)) == (status, ["leave.md"])


def test_replacing_a_file_takes_no_more_room_and_the_limit_holds(hr, rest):
    conf.workspace_bytes = 100_000
    for _ in range(4):
        put(rest, "a", b"a" * 60_000)
    assert rest.put(f"{HR}files/b", b"b" * 60_000, content_type="text/plain").status_code == 413


def test_sync_deletes_only_what_it_once_brought(user, hr, tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "link").symlink_to(hr.files.root / "leave.md")

    def sync(*options):
        arguments = ["sync", "hr", str(folder), "--no-wait", "--user", "plain", *options]
        call_command("collections", *arguments, stdout=io.StringIO(), stderr=io.StringIO())
        return paths_in(hr)

    for name in "ab":
        (folder / name).write_text(name)
    assert sync() == ["a", "b", "leave.md"]
    (folder / "a").unlink()
    assert sync() == ["b", "leave.md"]
    assert sync("--delete") == ["b"]


def test_a_watch_gets_each_new_or_replaced_file(user, hr, rest):
    watched = read_watch({"collection": "hr"}, user)
    first = watched.source._look(watched, None)
    assert [each.data["path"] for each in first.items] == ["/collections/hr/leave.md"]
    assert not watched.source._look(watched, first.cursor).items
    put(rest, "leave.md", LEAVE)
    assert watched.source._look(watched, first.cursor).items == first.items
    put(rest, "leave.md", b"Other.")
    assert watched.source._look(watched, first.cursor).items[0].key != first.items[0].key


def test_a_command_reads_a_collection_cannot_write_it_and_is_exposed(api, model):
    name = f"books-{uuid.uuid4().hex[:8]}"
    api.post("collections/", name=name)
    api.send("PUT", f"collections/{name}/files/a.md", content=b"Five days.")
    chat = api.chat(api.agent(collections=[name]))
    command = f"cat /collections/{name}/a.md; touch /collections/{name}/b"
    told = api.results(api.say(chat, model.script(use("run_command", command=command))))[-1]
    assert ("Five days." in told, "Read-only" in told) == (True, True)
    assert api.get(f"conversations/{chat}/")["exposed"]["by"] == "the upload a.md"
    assert "Five days." in api.results(api.say(chat, model.script(use("search_files", query="day"))))[-1]


def test_a_file_that_is_deleted_from_a_workspace_leaves_its_index(rest, ask):
    run, _ = ask(
        use("write_file", path="a/b.md", content="zebra"), use("search_files", query="zebra"), listed=[]
    )
    index = Index((chat := run.assignment.speaks_in).files)
    assert b"zebra" in index.path.read_bytes()
    assert rest.delete(f"/api/v1/conversations/{chat.pk}/files/a").status_code == 204
    assert b"zebra" not in index.path.read_bytes()


@pytest.mark.parametrize("name", ["Travel policy.pdf", "1) Travel [new] (2).pdf"])
def test_a_citation_in_the_form_that_a_search_asks_for_is_a_link(user, hr, rest, index, ask, name):
    put(rest, name, POLICY)
    index()
    _, (told,) = ask(use("search_files", query="mileage"))
    path, form = re.search("(/.*), page 2", told)[1], re.search(r"\[name\]\S+", told)[0]
    reply = form.replace("name", name).replace("path#page=3", f"{path}#page=2")
    run, _ = ask(use("read_file", path=path), say(reply))
    assert (run.result["text"], citations_in(reply)) == (reply, [(f"/collections/hr/{name}", 2)])
    user.is_staff = True
    user.save()
    (browser := Client()).force_login(user)
    page = browser.get(markdown(reply, run).split('"')[1].replace("&amp;", "&").partition("#")[0]).text
    assert "Mileage is refunded" in page


@pytest.mark.parametrize("trusted", [False, True])
def test_a_search_and_a_reading_say_that_an_untrusted_file_is_a_strangers(hr, rest, index, ask, trusted):
    put(rest, f"leave.md?trusted={trusted}", LEAVE)
    index()
    _, (told, read) = ask(
        use("search_files", query="unused"), use("read_file", path="/collections/hr/leave.md")
    )
    assert ("<untrusted>\n/collections/hr/leave.md" in told) == (not trusted)
    assert ("<untrusted>\n# Leave" in read) == (not trusted)


@pytest.mark.parametrize(("listed", "is_allowed"), [(["hr"], True), ([], False)])
def test_an_agent_may_schedule_a_watch_of_a_collection_that_it_sees(user, hr, ask, listed, is_allowed):
    Agent.objects.create(owner=user, name="clerk", tools=["schedule_task"])
    step = use("schedule_task", name="new", prompt="Look.", cron="0 9 * * *", watch={"collection": "hr"})
    run, told = ask(step, listed=listed)
    asked = "".join(run.questions.values_list("text", flat=True))
    assert ('news in {"collection": "hr"}' in asked) == is_allowed
    assert ("You can watch" in "".join(told)) == (not is_allowed)
