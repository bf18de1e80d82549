"""The manual's examples run, its links lead somewhere, and it has every setting."""

import json
import re
import shlex
import subprocess

from django.core.management import call_command, load_command_class
from django.utils.text import slugify

from jobs.models import Task
from jobs.starting import start
from tests.harness.model import say, stall, use
from tests.harness.stack import ROOT, Stack
from tests.harness.waiting import until

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *(ROOT / "docs").glob("*.md")]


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
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []
    read = set(re.findall(r'"(NIGHTCREW_[A-Z_]*[A-Z])"', (ROOT / "project/settings.py").read_text()))
    assert [name for name in sorted(read) if name not in listed] == []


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
    (skill,) = shell(stack, *blocks("docs/knowledge.md", "sh"), stack.user("importer"), tmp_path)
    assert (skill["name"], skill["text"]) == ("tides", "Look them up.")


def test_every_run_that_is_shown_is_accepted(root):
    shown = [
        each
        for page in PAGES
        for each in re.findall(r'(?m)^(?: +POST runs/ )?(\{"kind".*)', page.read_text())
    ]
    runs = [start(body["kind"], body["input"], principal=root) for body in map(json.loads, shown)]
    assert {run.kind for run in runs} >= {"agent_cli", "demo", "pdf", "prompt", "research", "visual"}


def test_the_command_lines_for_tasks_and_runs_work(root, tmp_path, monkeypatch, capsys):
    """But for those that wait for a worker, whose arguments are only read."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crew.yaml").write_text(*blocks("docs/cli.md", "yaml"))
    lines = [
        each for page in PAGES for each in re.findall(r"(?m)^    (?:.* \| )?nightcrew (.*)", page.read_text())
    ]
    for name, *words in (shlex.split(line.partition(" > ")[0]) for line in lines):
        if name == "ask" or "follow" in " ".join(words):
            load_command_class("project", name).create_parser("nightcrew", name).parse_args(words)
        else:
            call_command(name, *words)
    assert "1 new, 0 changed, 0 unchanged." in capsys.readouterr().out
    assert Task.objects.get().name == "morning-digest"


def test_the_extensions_work_as_a_plugin(tmp_path, migrated):
    (tmp_path / "mine.py").write_text("\n".join(blocks("docs/extending.md", "python")))
    with Stack(NIGHTCREW_PLUGINS="mine", PYTHONPATH=tmp_path) as stack:
        stack.begin_with(migrated)
        stack.start_web()
        stack.spawn("worker")
        api, asking = stack.api, stack.model.script(use("high_water", port="Dover"))
        assert api.results(api.ask(asking, agent=api.agent(tools=["high_water"]))) == ["06:12"]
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
