"""The manual's examples run, its links lead somewhere, and it has every setting."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from aiohttp import web
from django.core.management import call_command, load_command_class
from django.utils.text import slugify

from agents.models import Agent
from examples import demo
from jobs.models import Task
from jobs.starting import start
from tests.harness.model import say, stall, use
from tests.harness.serving import Server
from tests.harness.stack import ROOT, Stack
from tests.harness.waiting import free_port, listens, until

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("examples/**/README.md"), *MANUAL]
ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f-]{27})?\b")
TIME = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+Z?")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        prose = re.sub(r"`[^`]*`", "", page.read_text())
        for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if heading:
                assert heading in map(slugify, re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)), (
                    page.name,
                    heading,
                )


def test_the_readme_lists_every_page_and_the_settings_page_every_variable():
    readme, listed = (ROOT / "README.md").read_text(), (ROOT / "docs/settings.md").read_text()
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []
    assert (ROOT / re.search(r'<img src="(.*?)"', readme)[1]).exists()
    read = set(
        re.findall(r'"(NIGHTCREW_[A-Z_]*[A-Z])"', (ROOT / "project/standalone/environment.py").read_text())
    )
    shortened = [name for name in read if f"`_{name.rpartition('_')[2]}`" in listed]
    assert [name for name in sorted(read) if name not in listed and name not in shortened] == []


def test_no_page_has_two_headings_with_one_anchor():
    for page in MANUAL:
        anchors = [slugify(each) for each in re.findall(r"^##+ (.*)", page.read_text(), re.MULTILINE)]
        assert [each for each in anchors if anchors.count(each) > 1] == [], page.name


def commands_of(page):
    """Each command that follows a prompt, with the output that is shown under it."""
    return [
        re.fullmatch(r"((?:.*\\\n)*.*)\n((?s:.*))", each).groups()
        for block in blocks(page, "console")
        for each in re.split(r"(?m)^\$ ", block)[1:]
    ]


def lines_of(output):
    """Without ids and times. They are sorted, since a terminal mixes two streams in no fixed order."""
    return sorted(filter(None, map(str.rstrip, TIME.sub("TIME", ID.sub("ID", output)).splitlines())))


def test_the_tutorials_commands_print_what_it_shows(migrated):
    with Stack(NIGHTCREW_PLUGINS=None) as stack:
        stack.begin_with(migrated)
        stack.start_web()
        stack.spawn("worker")  # and no beat, which would fire the task if the test ran at 03:00
        stack.command("token", "admin", "--superuser")
        until(lambda: stack.command("alive", "worker", check=False).returncode == 0)
        (task,) = yaml.safe_load((ROOT / "project/recipes/shipped/triage-issues.yaml").read_text())["tasks"]
        stack.model.script(*demo.SCRIPTS["triage-issues"], prompt=task["input"]["prompt"].splitlines()[0])
        stack.model.script(say("The Thames, the Severn and the Humber."), prompt="Name three tidal rivers.")
        (stack.folder / "examples").symlink_to(ROOT / "examples")
        variables = stack.variables | {"PATH": f"{Path(sys.executable).parent}:{stack.variables['PATH']}"}
        (setup,) = [each for each in blocks("docs/tutorial.md", "sh") if "practice_tracker" in each]
        _activate, export, tracker = setup.splitlines()
        port = free_port()
        stack.launch("tracker", ["bash", "-c", tracker.replace(" &", f" --port {port}")], variables)
        until(lambda: listens(port))
        ours = {"http://127.0.0.1:8000": stack.url, "http://127.0.0.1:8001": f"http://127.0.0.1:{port}"}

        def as_here(text):
            return re.sub("|".join(map(re.escape, ours)), lambda found: ours[found[0]], text)

        for command, shown in commands_of("docs/tutorial.md"):
            options = {"env": variables, "cwd": stack.folder, "stdin": subprocess.DEVNULL, "timeout": 120}
            script = f"{export}\n{as_here(command)}"
            done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, **options)
            printed = f"{done.stderr}\n{done.stdout}"
            assert (done.returncode, lines_of(printed)) == (0, lines_of(as_here(shown))), command
            ours |= zip(ID.findall(shown), ID.findall(printed), strict=True)
        assert [run["status"] for run in stack.api.list("runs/", kind="action")] == ["succeeded"]


def shell(stack, script, api=None, cwd=ROOT):
    """What the script's requests answer, when they go to this stack."""
    script = script.replace("http://127.0.0.1:8000", stack.url).replace("curl ", "curl -s -w '\\n' ")
    token = (api or stack.plain).http.headers["Authorization"].split()[1]
    variables = stack.variables | {"TOKEN": token}
    output = subprocess.check_output(["bash", "-ec", script], env=variables, cwd=cwd, text=True)
    return [json.loads(line) for line in output.splitlines()]


def test_the_readmes_requests_work(stack):
    (script,) = [each for each in blocks("README.md", "sh") if "api()" in each]
    run = stack.plain.ended(stack.plain.ask("Hello."))["id"]
    started, waited, task = shell(stack, script.replace("RUN_ID", run))
    assert (started["kind"], waited["status"], task["timezone"]) == ("agent", "succeeded", "Europe/Berlin")
    stack.plain.send("DELETE", f"tasks/{task['name']}/")


def test_a_skill_file_is_imported_as_shown(stack, tmp_path):
    (tmp_path / "SKILL.md").write_text("---\nname: tides\ndescription: For tides.\n---\nLook them up.")
    (skill,) = shell(stack, *blocks("docs/tools.md", "sh"), stack.user("importer"), tmp_path)
    assert (skill["name"], skill["text"]) == ("tides", "Look them up.")


def test_every_run_that_is_shown_is_accepted(root):
    Agent.objects.create(owner=root, name="pilot")
    shown = [
        each
        for page in PAGES
        for each in re.findall(r'(?m)^(?: +POST runs/ )?(\{"kind".*)', page.read_text())
    ]
    runs = [start(body["kind"], body["input"], principal=root) for body in map(json.loads, shown)]
    assert {run.kind for run in runs} >= {"agent_cli", "demo", "pdf", "prompt", "research", "visual"}


def test_the_command_lines_for_tasks_and_runs_work(root, tmp_path, monkeypatch, capsys):
    """But for those that wait for a worker, a person or an outside service, whose arguments are only read."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crew.yaml").write_text(*blocks("docs/cli.md", "yaml"))
    lines = [
        each for page in PAGES for each in re.findall(r"(?m)^    (?:.* \| )?nightcrew (.*)", page.read_text())
    ]
    for name, *words in (shlex.split(line.partition(" > ")[0]) for line in lines):
        if name in ("ask", "collections", "recipes") or "follow" in " ".join(words):
            load_command_class("project", name).create_parser("nightcrew", name).parse_args(words)
        else:
            call_command(name, *words)
    assert "1 new, 0 changed, 0 unchanged." in capsys.readouterr().out
    assert Task.objects.get().name == "morning-digest"


def test_the_pipeline_hands_its_files_on(stack):
    api = stack.api
    for task in json.loads(*[each for each in blocks("docs/batches.md", "json") if "triggers" in each]):
        api.post("tasks/", **task)
    api.run_now("collect")
    (run,) = until(lambda: api.list("runs/", task="publish"))
    assert api.ended(run["id"])["result"]["output"] == '{"port": "Cork"}\n{"port": "Oban"}\n'


@pytest.fixture
def plugin(tmp_path):
    """A folder with the plugin of docs/extending.md, and its test."""
    *code, test = blocks("docs/extending.md", "python")
    (tmp_path / "mine.py").write_text("\n".join(code))
    (tmp_path / "test_mine.py").write_text(test)
    return tmp_path


def test_a_plugin_is_tested_as_shown(plugin):
    (command,) = blocks("docs/extending.md", "sh")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables = {"PATH": path, "PYTHONPATH": str(ROOT), "HOME": str(plugin), "TMPDIR": str(plugin)}
    done = subprocess.run(["bash", "-c", command], env=variables, cwd=plugin, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr


class NoticeBoard(Server):
    def __init__(self):
        self.top, self.answers = {"id": 1, "text": "Lost: an oar"}, []

    async def handle(self, http):
        if http.headers["X-Key"] != "sesame":
            return web.Response(status=401)
        if http.method == "POST":
            self.answers.append((http.path, await http.json()))
        return web.json_response(self.top)


def answer_a_notice(stack, board):
    api, tools = stack.api, ["board__quay__top", "board__quay__answer"]
    api.post("services/", name="quay", kind="board", base_url=board.url, signature="Kim")
    assert api.post("services/quay/test/") == {"ok": False, "detail": "quay answered HTTP 401."}
    api.patch("services/quay/", secrets={"key": "sesame"})
    assert api.post("services/quay/test/") == {"ok": True, "detail": "Notice 1 is on top."}
    asking = stack.model.script(use(tools[0]), use(tools[1], text="Found it."))
    run = api.ask(asking, agent=api.agent(tools=tools))
    assert "Lost: an oar" in api.results(run)[0]
    (proposal,), board.top = api.proposals(run=run), {"id": 2, "text": "For sale: a boat"}
    assert "Notice: Lost: an oar" in proposal["text"]
    api.approve(proposal)
    assert until(lambda: board.answers) == [("/1/answers", {"text": "Found it.", "by": "Kim"})]


def test_the_extensions_work_as_a_plugin(plugin, migrated):
    with Stack(NIGHTCREW_PLUGINS="mine", PYTHONPATH=plugin) as stack, NoticeBoard() as board:
        stack.begin_with(migrated)
        stack.start_web()
        stack.spawn("worker")
        api, asking = stack.api, stack.model.script(use("high_water", port="Dover"))
        assert api.results(api.ask(asking, agent=api.agent(tools=["high_water"]))) == ["06:12"]
        answer_a_notice(stack, board)
        slow = stall("Too long.")
        asking = stack.model.script(use("critic", text=stack.model.script(slow, say("Too short."))))
        run = api.ask(asking, agent=api.agent(tools=["critic"]))
        critic = until(lambda: slow.requests and api.list("runs/", parent=run))[0]["id"]
        api.post(f"runs/{critic}/messages/", text="Look again.")
        slow.gate.set()
        assert (api.ended(critic)["result"], api.get("roles/critic/")["role"]) == (
            {"text": "Too short."},
            "critic",
        )
        shout = api.ended(api.start("shout", text="hello"))
        assert (shout["result"], len(api.events(shout["id"], "cost_noted"))) == ({"text": "HELLO"}, 1)
        notice = api.start("announce", text="fog")
        until(lambda: api.run(notice)["activity"] == "Waiting for the signal approved")
        api.post(f"runs/{notice}/signals/approved/", by="the harbour office")
        assert api.ended(notice)["result"]["text"].endswith(": FOG (approved by the harbour office)")
        assert len(api.events(notice, "step")) == len(api.list("runs/", parent=notice)) == 1
