"""The manual's examples run, its links lead somewhere, and it has every setting."""

import json
import re
import subprocess

from django.utils.text import slugify

from tests.harness.model import use
from tests.harness.stack import ROOT, Stack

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


def test_the_readmes_requests_work(stack):
    (script,) = [each for each in blocks("README.md", "sh") if "api()" in each]
    run = stack.plain.ended(stack.plain.ask("Hello."))["id"]
    script = (
        script.replace("http://127.0.0.1:8000", stack.url)
        .replace("RUN_ID", run)
        .replace("curl -s", "curl -s -w '\\n'")
    )
    token = stack.plain.http.headers["Authorization"].split()[1]
    output = subprocess.check_output(
        ["bash", "-c", script], env={"TOKEN": token, "PATH": stack.variables["PATH"]}, text=True
    )
    started, waited, task = map(json.loads, output.splitlines())
    assert (started["kind"], waited["status"], task["timezone"]) == ("agent", "succeeded", "Europe/Berlin")
    stack.plain.send("DELETE", f"tasks/{task['name']}/")


def test_the_extensions_work_as_a_plugin(tmp_path):
    (tmp_path / "mine.py").write_text("\n".join(blocks("docs/extending.md", "python")))
    with Stack(NIGHTCREW_PLUGINS="mine", PYTHONPATH=tmp_path) as stack:
        stack.start_web()
        stack.spawn("worker")
        api, asking = stack.api, stack.model.script(use("high_water", port="Dover"))
        assert api.results(api.ask(asking, agent=api.agent(tools=["high_water"]))) == ["06:12"]
        shout = api.ended(api.start("shout", text="hello"))
        assert (shout["result"], len(api.events(shout["id"], "cost_noted"))) == ({"text": "HELLO"}, 1)
