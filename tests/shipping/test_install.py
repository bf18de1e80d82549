"""What is committed, installed into a clean environment outside the checkout."""

import re
import shutil
import subprocess
import sys

import httpx2
import pytest

from tests.harness.model import use
from tests.harness.samples import zipped
from tests.harness.stack import ROOT, Stack
from tests.shipping.main_job import play_the_main_job

UV = shutil.which("uv") or ROOT / ".tools/bin/uv"


def run(*command):
    subprocess.run(command, check=True)


def check_that_missing_extras_are_named(stack):
    api, chat = stack.api, stack.api.chat()
    pdf = stack.site.page(b"%PDF-1.7", kind="application/pdf")
    api.upload(chat, "a.docx", zipped({"[Content_Types].xml": "", "word/document.xml": ""}))
    jobs = {
        "pdf": {"path": "a.pdf", "question": "?"},
        "visual": {"brief": "A."},
        "sql": {"wish": "A.", "tables": "t", "dialect": "sqlite"},
    }
    said = {kind: api.ended(api.start(kind, **input))["error"]["message"] for kind, input in jobs.items()}
    reads = stack.model.script(use("web_fetch", url=pdf), use("read_file", path="a.docx"))
    read_pdf, said["office"] = api.results(api.say(chat, reads))
    said["notifications"] = api.http.post("notification-targets/", json={"name": "a", "url": "json://a"}).text
    variables = stack.variables | {"DATABASE_URL": "postgres://127.0.0.1/none"}
    said["postgresql"] = subprocess.run(
        [stack.program, "check"], env=variables, capture_output=True, text=True
    ).stderr
    assert {
        extra: text for extra, text in [*said.items(), ("pdf", read_pdf)] if f"nightcrew[{extra}]" not in text
    } == {}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_nightcrew_does_the_main_job_with_its_templates_and_static_files(tmp_path, source):
    environment, pinned = tmp_path / "environment", ("--constraint", ROOT / "constraints.txt")
    run(UV, "venv", "--quiet", "--seed", "--python", sys.executable, environment)
    if source == "wheel":
        run(UV, "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
        run(UV, "pip", "install", "--quiet", "--python", environment, *pinned, *tmp_path.glob("*.whl"))
        assert not list(environment.glob("lib/*/site-packages/templates"))
    else:
        run(
            environment / "bin/pip",
            "install",
            "--quiet",
            "--no-compile",
            *pinned,
            f"nightcrew[flower,pdf] @ git+file://{ROOT}",
        )
    run(environment / "bin/python", "-c", "import kombu.transport.redis")
    with Stack(PYTHONPATH=None, NIGHTCREW_PLUGINS=None) as stack:
        stack.program = environment / "bin/nightcrew"
        stack.start_dev()
        play_the_main_job(stack)
        assert ("Flower   http" in stack.output(), "nightcrew[flower]" in stack.output()) == (
            source == "git",
            source == "wheel",
        )
        if source == "wheel":
            check_that_missing_extras_are_named(stack)
        with httpx2.Client(base_url=stack.url, trust_env=False, follow_redirects=True) as browser:
            browser.get("/admin/")
            login = {"username": "admin", "password": stack.printed("Admin")[-1], "next": "/admin/"}
            home = browser.post(
                "/admin/login/", data=login | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            )
            files = set(re.findall(r'"(/static/[^"]+)"', home.text))
            assert (home.url.path, any("nightcrew" in each or "console" in each for each in files)) == (
                "/admin/",
                True,
            )
            assert {browser.get(each).status_code for each in files} == {200}
